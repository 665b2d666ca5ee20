// Makes real runs with the built planc, and writes a report of each.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const scratch = mkdtempSync(join(tmpdir(), "planc-report-"));

const plans = fileURLToPath(new URL("plans", import.meta.url));
const agent = ["--agent-command", `sh '${plans}/agent'`];

/** A git repository with a home and a run store of its own. */
class Project {
  /**
   * @param {string} name
   * @param {Record<string, string>} files
   */
  constructor(name, files = {}) {
    /** @type {string} */
    this.folder = join(scratch, name);
    for (const [path, text] of Object.entries({ "README.md": "A project.\n", ...files })) {
      mkdirSync(dirname(join(this.folder, path)), { recursive: true });
      writeFileSync(join(this.folder, path), text);
    }
    this.run(0, "git", ["init", "--quiet"]);
    this.run(0, "git", ["add", "."]);
    this.run(0, "git", ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "first"]);
  }

  /**
   * @param {number} status
   * @param {string} program
   * @param {string[]} args
   */
  run(status, program, args) {
    const env = { PATH: process.env.PATH, HOME: `${this.folder}-home`, PLANC_HOME: `${this.folder}-state` };
    const ran = spawnSync(program, args, { cwd: this.folder, env, encoding: "utf8", maxBuffer: Infinity });
    assert.equal(ran.status, status, `${args.join(" ")}\n${ran.stderr}`);
    return ran.stdout;
  }

  /**
   * @param {number} status
   * @param {string[]} args
   */
  planc(status, ...args) {
    return this.run(status, process.env.PLANC ?? "planc", args);
  }

  report() {
    this.planc(0, "show", "last", "--html", `${this.folder}.html`);
    return { url: pathToFileURL(`${this.folder}.html`).href, project: this };
  }
}

/** Two of the 60 files fail both tries, and three pass on their second. */
function migrate() {
  const names = Array.from({ length: 60 }, (_, index) => `src/billing/handlers/invoice_${String(index).padStart(2, "0")}.py`);
  const check = 'grep -q logging "$1" || { echo "SyntaxError: a bracket was never closed"; exit 1; }\n';
  const project = new Project("migrate", { check, ...Object.fromEntries(names.map((name) => [name, 'print("start")\n'])) });
  project.planc(0, "run", join(plans, "migrate.toml"), "--quiet", ...agent);
  return project.report();
}

function conflicts() {
  const project = new Project("conflicts");
  project.planc(0, "run", join(plans, "conflicts.toml"), "--quiet", "--concurrency", "7");
  return project.report();
}

function develop() {
  const project = new Project("develop");
  project.planc(0, "run", "develop", "--input", "Add a greeting.", "--quiet", ...agent);
  return project.report();
}

/**
 * @param {string} input
 * @param {number} status
 */
function release(input, status) {
  const project = new Project(input);
  project.planc(status, "run", join(plans, "release.toml"), "--input", input, "--quiet", ...agent);
  return project.report();
}

function cached() {
  const project = new Project("cached");
  for (const _ of ["miss", "hit"]) project.planc(0, "run", join(plans, "cached.toml"), "--quiet", ...agent);
  return project.report();
}

function large() {
  const project = new Project("large");
  project.planc(0, "run", join(plans, "large.toml"), "--quiet", "--simulate", "--max-agents", "10000");
  return project.report();
}

const makers = { migrate, conflicts, develop, cached, large, failed: () => release("fail", 1), waiting: () => release("ask", 3) };

/** @typedef {keyof typeof makers} RunName */

/** @type {Map<RunName, ReturnType<Project["report"]>>} */
const made = new Map();

/**
 * Returns the address of a run's report, and its project. Each run is made once.
 * @param {RunName} name
 */
export function reportOf(name) {
  const report = made.get(name) ?? makers[name]();
  made.set(name, report);
  return report;
}
