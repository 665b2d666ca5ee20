# Both look at the whole project: a plan can break through a prompt file, an agent or another plan that it uses.
- id: planc-compile
  name: planc compile
  description: Checks every plan in the repository. Needs planc on PATH.
  entry: planc compile .
  language: system
  files: (?i)\.(toml|ya?ml|jsonc?|md|txt)$
  pass_filenames: false
- id: planc-test
  name: planc test
  description: Runs the plan tests, which call no agent. Needs planc on PATH.
  entry: planc test
  language: system
  pass_filenames: false
