//! The runtime and the connections, which all remote files of a process share.

use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{panic, thread};

use reqwest::{Client, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::{Builder, Handle, Runtime};
use url::{Host, Url};

use crate::fault::Fault;

/// These threads only move and decrypt bytes.
const MOST_THREADS: usize = 4;
/// S3 closes a connection that has been idle for about 20 seconds.
const LONGEST_IDLE: Duration = Duration::from_secs(15);

struct Network {
    runtime: Runtime,
    /// Follows `HTTPS_PROXY` and its kin.
    proxied: Client,
    direct: Client,
}

static NETWORK: LazyLock<Result<Network, Fault>> =
    LazyLock::new(|| start().map_err(|cause| Fault::Lasting(format!("the HTTP client cannot start: {cause}"))));

fn start() -> Result<Network, Box<dyn std::error::Error>> {
    // Naming the provider here leaves the choice of the process's default one to the program.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far easier to cross-build than aws-lc")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = ClientConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions()?;
    // A machine without certificates can still use plain HTTP.
    let tls = (tls.clone().with_platform_verifier())
        .unwrap_or_else(|_| tls.with_root_certificates(RootCertStore::empty()))
        .with_no_client_auth();
    // Only HTTP/1.1 is offered, since object stores limit the speed of each connection.
    let client = || {
        Client::builder()
            .tls_backend_preconfigured(tls.clone())
            .user_agent(concat!("h5matrix/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .pool_idle_timeout(LONGEST_IDLE)
            // Another crate of the program may turn on reqwest's decoders, which would hide a compressed reply.
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
    };
    let (proxied, direct) = (client().build()?, client().no_proxy().build()?);
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime =
        Builder::new_multi_thread().worker_threads(threads).thread_name("h5matrix-http").enable_all().build()?;
    Ok(Network { runtime, proxied, direct })
}

fn network() -> Result<&'static Network, Fault> {
    NETWORK.as_ref().map_err(Fault::clone)
}

pub fn is_link_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_link_local(),
        Some(Host::Ipv6(address)) => address.is_unicast_link_local(),
        _ => false,
    }
}

/// To a proxy, a loopback or link-local address would mean another machine.
pub fn client_for(url: &Url) -> Result<&'static Client, Fault> {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let is_near = is_loopback || is_link_local(url);
    network().map(|network| if is_near { &network.direct } else { &network.proxied })
}

/// Blocks until `work` is done.
pub fn wait_for<T: Send>(work: impl Future<Output = Result<T, Fault>> + Send) -> Result<T, Fault> {
    let runtime = &network()?.runtime;
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // Tokio panics if a thread of one runtime blocks on another.
    thread::scope(|scope| match thread::Builder::new().spawn_scoped(scope, || runtime.block_on(work)) {
        Ok(waiter) => waiter.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
        Err(cause) => Err(Fault::Lasting(format!("a thread cannot start: {cause}"))),
    })
}
