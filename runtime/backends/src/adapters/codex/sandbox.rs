//! Chooses Codex's sandbox from an agent's `tools` and from the user's and the project's configuration.

use std::path::{Path, PathBuf};

use super::config::{Config, Rules, set};
use crate::adapter::Turn;
use crate::adapters::cli::Launch;
use crate::adapters::project;

/// The places to which package managers write: a project file that shows that one is in use, the variable that moves
/// the place, and its default below the home directory.
const PACKAGE_CACHES: [(&str, &str, &str); 13] = [
    ("Cargo.toml", "CARGO_HOME", ".cargo"),
    ("package.json", "npm_config_cache", ".npm"),
    ("pnpm-lock.yaml", "PNPM_HOME", ".local/share/pnpm"),
    ("yarn.lock", "YARN_GLOBAL_FOLDER", ".yarn"),
    ("bun.lock", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("go.mod", "GOPATH", "go"),
    ("pom.xml", "MAVEN_USER_HOME", ".m2"),
    ("build.gradle", "GRADLE_USER_HOME", ".gradle"),
    ("build.gradle.kts", "GRADLE_USER_HOME", ".gradle"),
    ("Gemfile", "GEM_HOME", ".gem"),
    ("mix.exs", "HEX_HOME", ".hex"),
    ("pubspec.yaml", "PUB_CACHE", ".pub-cache"),
    ("pyproject.toml", "XDG_CACHE_HOME", ".cache"),
];

/// The caches that many tools share, and others that no single project file reveals.
const OTHER_CACHES: [&str; 4] = [".cache", "Library/Caches", "Library/pnpm", ".nuget"];

pub fn set_permissions(turn: &Turn<'_>, config: &Config, launch: &mut Launch<'_>) {
    let tools = turn.tools();
    set(launch, "approval_policy", Some("never"));
    set(
        launch,
        "web_search",
        Some(if tools.web { config.web_search.as_deref().unwrap_or("live") } else { "disabled" }),
    );
    if !tools.shell {
        config.disable_servers(turn, launch);
    }
    set(launch, "features.shell_tool", (!tools.read && !tools.shell).then_some(false));
    set(launch, "agents.enabled", (!turn.call.settings.subagents).then_some(false));
    for feature in ["apps", "browser_use", "computer_use"] {
        set(launch, &format!("features.{feature}"), Some(false));
    }
    match config.sandbox_mode.as_deref() {
        _ if !tools.changes_files() => {
            launch.args(["-s", "read-only"]);
            let rules = Rules::read(turn.settings, &turn.call.directory, turn.call.trusted);
            launch.args((rules.allowing.is_some() && rules.forbidding.is_none()).then_some("--ignore-rules"));
        }
        Some("read-only") => {
            turn.note_once(
                "the `sandbox_mode` in the Codex configuration is `read-only`, so no agent can write".into(),
            );
            launch.args(["-s", "read-only"]);
        }
        // `-s` would replace the permission profile.
        _ if tools.shell && config.has_permission_profile => {}
        Some("danger-full-access") if tools.shell => launch.args(["-s", "danger-full-access"]),
        _ => {
            launch.args(["-s", "workspace-write"]);
            let has_network = config.network_access != Some(false) && (tools.shell || tools.web);
            set(launch, "sandbox_workspace_write.network_access", Some(has_network));
            for directory in writable_directories(turn, config) {
                launch.option("--add-dir", Some(directory.display()));
            }
        }
    }
}

/// Returns what an agent needs to write besides its working directory.
fn writable_directories(turn: &Turn<'_>, config: &Config) -> Vec<PathBuf> {
    let root = project::root(&turn.call.directory);
    let mut directories = Vec::from_iter((root != turn.call.directory).then(|| root.to_owned()));
    directories.extend(turn.run_dir().map(Path::to_owned));
    if turn.tools().shell {
        directories.extend(project::git_directories(root));
        directories
            .extend(turn.home().filter(|_| !config.has_writable_roots).iter().flat_map(|home| caches(turn, home)));
    }
    directories
}

fn caches(turn: &Turn<'_>, home: &Path) -> Vec<PathBuf> {
    let folders = project::folders(&turn.call.directory);
    let mut caches = Vec::from(OTHER_CACHES.map(|cache| home.join(cache)));
    for (manifest, variable, default) in PACKAGE_CACHES {
        let cache = turn.variable(variable).map_or_else(|| home.join(default), PathBuf::from);
        // The package manager would create it, but cannot do so inside the sandbox.
        if cache.is_absolute() && folders.iter().any(|folder| folder.join(manifest).exists()) {
            let _ = std::fs::create_dir_all(&cache);
        }
        caches.push(cache);
    }
    caches.retain(|cache| cache.is_absolute() && cache.is_dir() && !home.starts_with(cache));
    caches.sort();
    caches.dedup();
    caches
}
