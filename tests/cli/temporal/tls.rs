//! Tests TLS and API keys. The development server supports neither, so nginx runs in front of it and provides both.

use std::net::TcpStream;

use super::cluster::{ECHO, TestCluster, fan_out, polling};
use super::server::{Background, free_port, tool, until};
use crate::sandbox::{CommandOutput, Sandbox};

const KEY: &str = "made-up-key-for-temporal";

/// Writes `NAME.pem` and `NAME.key` into the home directory. The certificate authority signs all the others.
fn certify(sandbox: &Sandbox, name: &str) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test";
    let line =
        format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {}", if name == "ca" { "" } else { signed });
    CommandOutput::from(sandbox.program(&tool("openssl")).current_dir(sandbox.home()).args(line.split_whitespace()))
        .exits(0);
}

fn gateway(cluster: &TestCluster, port: u16) -> Background {
    let (home, server) = (cluster.sandbox.home(), &cluster.server.address);
    let scratch =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path scratch;")).concat();
    let configuration = format!(
        r#"daemon off; master_process off; user root; pid nginx.pid; events {{}}
        http {{ access_log off; {scratch} server {{
            listen 127.0.0.1:{port} ssl; http2 on;
            ssl_certificate server.pem; ssl_certificate_key server.key;
            ssl_client_certificate ca.pem; ssl_verify_client on;
            location / {{
                if ($http_authorization != "Bearer {KEY}") {{
                    add_header grpc-status 16; add_header grpc-message Unauthorized; return 204;
                }}
                grpc_pass {server};
            }}
        }} }}"#
    );
    let file = cluster.sandbox.write(home.join("nginx.conf"), configuration);
    let mut gateway = Background::start(
        cluster.sandbox.program(&tool("nginx")).args(["-e", "stderr", "-p"]).arg(home).arg("-c").arg(file),
    );
    until("nginx", || {
        assert!(!gateway.has_ended());
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    gateway
}

#[test]
#[ignore = "needs a Temporal server"]
fn tls_an_api_key_a_namespace_and_a_queue_are_used() {
    let cluster = TestCluster::new(&fan_out(1), &format!("{ECHO}; printenv TEMPORAL_API_KEY || true"));
    ["ca", "server", "client"].iter().for_each(|name| certify(&cluster.sandbox, name));
    cluster.server.cli(&cluster.sandbox, &["operator", "namespace", "create", "--namespace", "team"]).exits(0);
    let (port, home) = (free_port(), cluster.sandbox.home().display().to_string());
    let _gateway = gateway(&cluster, port);
    let place = format!("--temporal 127.0.0.1:{port} --task-queue reviews --tls-server-name temporal.test");
    let (trust, identity) =
        (format!("--tls-ca {home}/ca.pem"), format!("--tls-cert {home}/client.pem --tls-key {home}/client.key"));
    let run = |flags: String, key: &str| {
        CommandOutput::from(
            cluster.sandbox.command(&["run", "plan.toml"]).args(flags.split(' ')).env("TEMPORAL_API_KEY", key),
        )
    };

    let all = format!("{place} {trust} {identity}");
    run(format!("{place} {identity}"), KEY).exits(2).says("cannot connect").says("certificate");
    run(format!("{place} {trust}"), KEY).exits(2).says("cannot connect");
    run(all.clone(), "another").exits(2).says("TEMPORAL_API_KEY");
    run(format!("{all} --namespace nobody"), KEY).exits(2).says("nobody");

    let (all, mut worker) = (format!("{all} --namespace team"), cluster.bare_worker("a"));
    let _worker = polling(worker.args(all.split(' ')).args(["--agent-command", "agent"]).env("TEMPORAL_API_KEY", KEY));
    assert_eq!(run(all, KEY).exits(0).stdout.trim(), r#"["saw item 1"]"#);
    let runs = cluster.sandbox.runs();
    let journals: Vec<_> = runs.iter().map(|run| cluster.sandbox.read(run.join("journal.jsonl"))).collect();
    assert!(journals.len() == 1 && journals[0].contains("reviews") && !journals[0].contains(KEY));
}
