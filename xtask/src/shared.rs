//! Tests and times builds through real sccache, with a Redis and build servers that only this machine reaches.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Result, bench, conda_install, ours, pip_install, run, target_dir};

const LOOPBACK: &str = "127.0.0.1";

/// It keeps nothing on disk, and stops on drop.
struct Redis {
    process: Child,
    port: u16,
}

impl Redis {
    fn start(tools: &Path) -> Result<Self> {
        let port = free_port()?;
        let mut server = Command::new(tools.join("redis-server"));
        server.args(["--bind", LOOPBACK, "--port", &port.to_string(), "--save", ""]);
        let redis = Self { process: server.stdout(Stdio::null()).spawn()?, port };
        for _ in 0..100 {
            if TcpStream::connect((LOOPBACK, port)).is_ok() {
                return Ok(redis);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Err("Redis did not start".into())
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((LOOPBACK, 0))?.local_addr()?.port())
}

fn install() -> Result<PathBuf> {
    let prefix = target_dir().join("shared-store");
    if !prefix.join("bin/sccache").exists() {
        conda_install(&prefix, &["sccache", "redis-server"])?;
    }
    Ok(prefix.join("bin"))
}

/// conda-forge's sccache has no `sccache-dist`, and the project's own wheel has.
fn install_dist() -> Result<PathBuf> {
    if !Path::new("/usr/bin/bwrap").exists() {
        return Err("sccache-dist needs bubblewrap: `apt-get install bubblewrap`".into());
    }
    let folder = target_dir().join("sccache-dist");
    if !folder.join("bin/sccache-dist").exists() {
        pip_install(&folder, "sccache==0.16.0")?;
    }
    Ok(folder.join("bin"))
}

/// With the argument `test`, it times nothing.
pub fn shared() -> Result {
    let tools = install()?;
    test(&tools)?;
    if std::env::args().nth(2).is_some() { Ok(()) } else { time(&tools) }
}

fn test(tools: &Path) -> Result {
    let redis = Redis::start(tools)?;
    let mut test = ours("test");
    test.args(["--test", "build", "--", "--ignored", "shared::", "distributed::"]);
    test.env("GPU_BUILD_TEST_DIST", install_dist()?);
    run(test
        .env("GPU_BUILD_TEST_TOOLS", tools)
        .env("GPU_BUILD_TEST_REDIS_PORT", redis.port.to_string()))
}

fn time(tools: &Path) -> Result {
    let mut bench = Command::new(bench::pack()?.join("bench"));
    let redis = Redis::start(tools)?;
    let variables = [
        ("SCCACHE_SERVER_PORT", free_port()?.to_string()),
        ("SCCACHE_REDIS_ENDPOINT", format!("redis://{LOOPBACK}:{}", redis.port)),
    ];
    let sccache = tools.join("sccache");
    let result = run(bench.arg("shared").env("BENCH_SCCACHE", &sccache).envs(variables.clone()));
    Command::new(sccache).arg("--stop-server").envs(variables).output()?;
    result
}
