name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x86_64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: macos-15, platform: macos-arm64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      # The binary for Linux is static only if `RUSTFLAGS` is not set.
      - run: cargo build --release --locked
      - name: Try and pack the binary
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          binary=target/release/planc
          if [ "$("$binary" --version)" != "planc ${GITHUB_REF_NAME#v}" ]; then
            echo "The tag does not match the version in Cargo.toml." >&2
            exit 1
          fi
          PLANC_HOME=$RUNNER_TEMP/planc "$binary" run research --input 'Why?' --simulate --quiet
          name=planc-$GITHUB_REF_NAME-$PLATFORM
          mkdir -p "dist/$name"
          cp "$binary" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "dist/$name"
          tar -czf "dist/$name.tar.gz" -C dist "$name"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.platform }}
          path: dist/*.tar.gz
          if-no-files-found: error

  # This is the only job that can write to the repository, and it runs none of the repository's code.
  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
      - name: Create a draft release with checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum planc-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" planc-*.tar.gz SHA256SUMS --draft --verify-tag \
            --title "planc $GITHUB_REF_NAME" --notes "CHANGELOG.md lists the changes."
