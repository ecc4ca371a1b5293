//! Redirects, and where credentials and queries may go. Every secret here contains "hush".

use std::sync::Mutex;

use h5matrix::ErrorKind;

use crate::server::{Reply, Request, Server, Then};
use crate::{FILE, assert_fails, open, options_for, read, urls, values};

fn secret_urls(server: &Server) -> [String; 2] {
    let [url, s3] = urls(server);
    [format!("{}?signature=hush", url.replace("://", "://me:hush%21@")), s3]
}

#[test]
fn only_the_first_origin_gets_credentials() {
    for scheme in 0..2 {
        let other = Server::start(|request| match &*request.target {
            "/moved" => Reply::redirect("again"),
            _ => Reply::part(request, &FILE),
        });
        let location = format!("{}/moved", other.url);
        let first = Server::start(move |request| match &*request.target {
            "/near" => Reply::redirect(&location),
            _ => Reply::redirect("/near"),
        });
        let file = open(&secret_urls(&first)[scheme], &options_for(&first).header("X-Key", "hush")).unwrap();
        assert_eq!(read(&file).unwrap(), values(0.0));

        // The detour is taken only once.
        assert_eq!(first.requests().len(), 2);
        for request in first.requests() {
            assert_eq!(request.header("x-key"), Some("hush"));
            assert!(request.headers["authorization"].starts_with(["Basic bWU6aHVzaCE=", "AWS4"][scheme]));
            assert_eq!(request.header("x-amz-security-token"), [None, Some("hush-token")][scheme]);
        }
        for request in other.requests() {
            assert_eq!(
                Vec::from_iter(request.headers.keys()),
                ["accept", "accept-encoding", "host", "range", "user-agent"]
            );
            assert!(!request.target.contains('?'));
        }
    }
}

#[test]
fn a_target_that_has_expired_is_asked_for_anew() {
    let other = Server::start(|request| match (&*request.target, request.number) {
        ("/0", 1..) => Reply::status(403),
        _ => Reply::part(request, &FILE).with("ETag", "\"the target's\""),
    });
    let url = other.url.clone();
    let first = Server::start(move |request| match request.header("if-match") {
        Some(_) => Reply::status(412),
        None => Reply::redirect(format!("{url}/{}", request.number)),
    });
    assert_eq!(read(&open(&urls(&first)[0], &options_for(&first)).unwrap()).unwrap(), values(0.0));
    assert!(first.requests().len() > 1);
}

struct Log(Mutex<String>);

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push_str(&format!("{}\n", record.args()));
    }

    fn flush(&self) {}
}

#[test]
fn no_message_cause_or_log_line_has_a_secret() {
    static LOG: Log = Log(Mutex::new(String::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    type Answer = fn(&Request) -> Reply;
    let cases: [(Answer, &str); 8] = [
        (|request| Reply::new(403, format!("{request:?}")), "403"),
        (|request| Reply::new(500, format!("{request:?}")), "500"),
        (|_| Reply::none(Then::Reset), "the connection failed"),
        (|request| Reply::part(request, &FILE).cut(10, Then::Close), "the connection failed"),
        (|request| Reply::part(request, &FILE).with("Content-Range", "hush"), "Content-Range"),
        (|request| Reply::part(request, &FILE).with("Content-Length", "hush"), "the connection failed"),
        (|_| Reply::redirect("/again?hush"), "redirects more than 10 times"),
        (|_| Reply::redirect("file:///hush"), "not an http or https URL"),
    ];
    for (fault, words) in cases {
        // The fault comes while the file is opened, or later.
        for first_fault in [0, 1] {
            for scheme in 0..2 {
                let server = Server::start(move |request| match request.number < first_fault {
                    true => Reply::part(request, &FILE),
                    false => fault(request),
                });
                let options = options_for(&server).header("X-Key", "hush").retries(1);
                let outcome = open(&secret_urls(&server)[scheme], &options).and_then(|file| read(&file));
                let error = assert_fails(outcome, ErrorKind::Io, words);
                assert_eq!(error.file(), Some(&*urls(&server)[scheme]));
                assert!(!format!("{error} {error:?} {options:?}").contains("hush"), "{error:?}");
            }
        }
    }
    let log = LOG.0.lock().unwrap().clone();
    assert!(log.contains("asking again") && !log.contains("hush"), "{log}");
}
