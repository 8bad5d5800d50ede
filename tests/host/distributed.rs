//! Builds through sccache-dist, with a scheduler and two servers on the loopback address.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::project::Project;
use crate::shared::free_port;

const MODULES: usize = 8;
const TOKEN: &str = "type = 'token'\ntoken = 'only for this test'";

/// The folder of sccache and sccache-dist.
fn tools() -> PathBuf {
    std::env::var_os("GPU_BUILD_TEST_DIST").unwrap().into()
}

/// It is killed on drop.
struct Daemon(Child);

impl Daemon {
    fn start(role: &str, configuration: &Path, text: String) -> Self {
        fs::write(configuration, text).unwrap();
        let mut command = Command::new(tools().join("sccache-dist"));
        command.args([role, "--config"]).arg(configuration).env("SCCACHE_NO_DAEMON", "1");
        Self(command.stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Cluster {
    servers: Vec<Daemon>,
    _scheduler: Daemon,
    /// The client's.
    variables: [(&'static str, String); 3],
    _folder: tempfile::TempDir,
}

impl Cluster {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("scheduler_url = 'http://{address}'");
        let text =
            format!("public_addr = '{address}'\n[client_auth]\n{TOKEN}\n[server_auth]\n{TOKEN}");
        let scheduler = Daemon::start("scheduler", &at("scheduler.toml"), text);
        wait_until(|| std::net::TcpStream::connect(&address).is_ok());
        let server = |name: &str| {
            let text = format!(
                "public_addr = '127.0.0.1:{}'\n{url}\ncache_dir = {:?}\n[scheduler_auth]\n{TOKEN}\n\
                 [builder]\ntype = 'overlay'\nbuild_dir = {:?}\nbwrap_path = '/usr/bin/bwrap'",
                free_port(),
                at(&format!("{name}-toolchains")),
                at(&format!("{name}-builds")),
            );
            Daemon::start("server", &at(&format!("{name}.toml")), text)
        };
        let servers = vec![server("first"), server("second")];
        let client = format!("[dist]\n{url}\ncache_dir = {:?}\n[dist.auth]\n{TOKEN}", at("client"));
        fs::write(at("client.toml"), client).unwrap();
        let variables = [
            ("SCCACHE_CONF", at("client.toml").display().to_string()),
            ("SCCACHE_DIR", at("results").display().to_string()),
            ("SCCACHE_SERVER_PORT", free_port()),
        ];
        let cluster = Self { servers, _scheduler: scheduler, variables, _folder: folder };
        wait_until(|| cluster.ask(&["--dist-status"])["SchedulerStatus"][1]["num_servers"] == 2);
        cluster
    }

    fn ask(&self, arguments: &[&str]) -> Value {
        let mut command = Command::new(tools().join("sccache"));
        let output = command.args(arguments).envs(self.variables.clone()).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    /// How many steps each server has compiled, for those that have compiled any.
    fn compiles(&self) -> Vec<u64> {
        let statistics = self.ask(&["--show-stats", "--stats-format=json"]);
        let by_server = statistics["stats"]["dist_compiles"].as_object().unwrap();
        by_server.values().filter_map(Value::as_u64).collect()
    }

    fn project(&self, factor: u32) -> Project {
        let mut project = sources(factor);
        for (name, value) in &self.variables {
            project.env(name, value);
        }
        project.env("RUSTC_WRAPPER", tools().join("sccache")).env("NUM_JOBS", "4");
        project
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.ask(&["--stop-server"]);
    }
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..1200 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it did not happen in two minutes");
}

fn sources(factor: u32) -> Project {
    let project = Project::new();
    for index in 0..MODULES {
        let kernel = format!("__global__ void k(float* x) {{ x[{index}] *= {factor}; }}");
        project.write(format!("k{index}.cu"), kernel);
    }
    project
}

/// The Rust and each image.
fn build(project: &Project) -> Vec<Vec<u8>> {
    let built = project.build(&["dir=.", "archs=90"]);
    let images = (0..MODULES).map(|index| built.image(&format!("k{index}.fatbin")));
    images.chain([built.rust().into()]).collect()
}

#[test]
#[ignore = "needs sccache-dist, bubblewrap and root; `cargo xtask shared` runs it"]
fn two_servers_give_the_local_bytes_and_one_may_be_lost() {
    let mut cluster = Cluster::start();
    assert!(build(&cluster.project(2)) == build(&sources(2)));
    let compiles = cluster.compiles();
    assert_eq!(compiles.len(), 2, "both servers worked");
    let so_far: u64 = compiles.iter().sum();
    // Those are cicc and ptxas for each module.
    assert_eq!(so_far, 2 * MODULES as u64);

    let project = cluster.project(3);
    std::thread::scope(|scope| {
        let building = scope.spawn(|| build(&project));
        wait_until(|| cluster.compiles().iter().sum::<u64>() > so_far);
        cluster.servers.pop();
        assert!(!building.is_finished(), "the server was lost during the build");
        assert!(building.join().unwrap() == build(&sources(3)));
    });
}
