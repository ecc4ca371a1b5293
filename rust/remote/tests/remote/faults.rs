//! Servers that fail. Each fault is met over both `http` and `s3`.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use h5matrix::{ErrorKind, ReadOptions};
use h5matrix_remote::RemoteOptions;

use crate::server::{Reply, Request, Server, Then};
use crate::{FILE, assert_fails, file_of, open, options_for, read, urls, values};

type Answer = fn(&Request) -> Reply;

/// Calls `check` with a new server for each kind of URL.
fn for_each_scheme(
    answer: impl Fn(&Request) -> Reply + Clone + Send + Sync + 'static,
    check: impl Fn(&Server, &str, RemoteOptions),
) {
    for scheme in 0..2 {
        let server = Server::start(answer.clone());
        check(&server, &urls(&server)[scheme], options_for(&server));
    }
}

const PASSING: [(Answer, &str); 9] = [
    (|_| Reply::status(408), "408"),
    (|_| Reply::status(429).with("Retry-After", 0), "429 Too Many Requests"),
    (|_| Reply::status(500), "500"),
    (|_| Reply::status(503).with("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT"), "503"),
    (|_| Reply::none(Then::Reset), "the connection failed"),
    (|_| Reply::none(Then::Close), "the connection failed"),
    (|request| Reply::part(request, &FILE).cut(10, Then::Reset), "the connection failed"),
    (|request| Reply::part(request, &FILE).cut(10, Then::Close), "the connection failed"),
    (|request| Reply::part(request, &FILE).with("Content-Length", 10).cut(10, Then::Serve), "ended early"),
];

#[test]
fn a_fault_that_passes_is_not_noticed() {
    for (fault, _) in PASSING {
        // The first request opens the file, and the third is the first to read from it.
        let answer = move |request: &Request| {
            if matches!(request.number, 0 | 2) { fault(request) } else { Reply::part(request, &FILE) }
        };
        for_each_scheme(answer, |server, url, options| {
            assert_eq!(read(&open(url, &options).unwrap()).unwrap(), values(0.0));
            assert!(server.requests().len() > 3);
        });
    }
}

#[test]
fn a_fault_that_stays_ends_with_the_last_retry() {
    for (fault, words) in PASSING {
        for_each_scheme(fault, |server, url, options| {
            let error = assert_fails(open(url, &options.retries(1)), ErrorKind::Io, words);
            assert!(error.file() == Some(url) && error.reason().ends_with("(2 attempts)"), "{error}");
            assert_eq!(server.requests().len(), 2);
        });
    }
}

#[test]
fn a_short_body_goes_on_where_it_broke_off() {
    let answer: Answer = |request| match request.number {
        0 => Reply::part(request, &FILE).with("Content-Length", 1000).cut(1000, Then::Serve),
        // This one says that it is short.
        1 => Reply::new(206, &FILE[1000..1500]).with("Content-Range", format!("bytes 1000-1499/{}", FILE.len())),
        _ => Reply::part(request, &FILE),
    };
    for_each_scheme(answer, |server, url, options| {
        assert_eq!(read(&open(url, &options).unwrap()).unwrap(), values(0.0));
        assert_eq!(server.requests()[..3].iter().map(|it| it.range().0).collect::<Vec<_>>(), [0, 1000, 1500]);
    });
}

#[test]
fn attempts_that_make_headway_do_not_use_up_the_retries() {
    let answer: Answer = |request| Reply::part(request, &FILE).with("Connection", "close").cut(70_000, Then::Close);
    for_each_scheme(answer, |_, url, options| {
        assert_eq!(read(&open(url, &options.retries(1)).unwrap()).unwrap(), values(0.0));
    });
}

#[test]
fn a_fault_that_would_stay_is_not_retried() {
    let cases: [(Answer, _, _); 13] = [
        (|_| Reply::status(404), ErrorKind::FileNotFound, "x.h5"),
        (|_| Reply::status(403), ErrorKind::Io, "403 Forbidden"),
        (|_| Reply::status(501), ErrorKind::Io, "501"),
        (|_| Reply::status(302), ErrorKind::Io, "302"),
        (|_| Reply::status(429).with("Retry-After", 3600), ErrorKind::Io, "asks to wait for 3600 s"),
        (|_| Reply::status(503).with("Retry-After", "Fri, 31 Dec 9999 23:59:59 GMT"), ErrorKind::Io, "asks to wait"),
        // The bodies of these two never come, so they cannot have been waited for.
        (|_| Reply::status(400).with("Content-Length", 1u64 << 40), ErrorKind::Io, "400"),
        (|_| Reply::status(200).with("Content-Length", 1u64 << 40), ErrorKind::Io, "ignores Range"),
        (|request| Reply::part(request, &FILE).with("Content-Encoding", "gzip"), ErrorKind::Io, "compresses"),
        (|_| Reply::new(200, "short").with("Content-Encoding", "identity, BR"), ErrorKind::Io, "its replies (br)"),
        (|_| Reply::new(206, "x").with("Content-Range", "bytes 1-1/9"), ErrorKind::Io, "Content-Range"),
        (|_| Reply::new(206, "x").with("Content-Range", format!("bytes 0-{0}/{0}", u64::MAX)), ErrorKind::Io, "Range"),
        (|_| Reply::new(206, "long").with("Content-Range", "bytes 0-1/2"), ErrorKind::Io, "sent more"),
    ];
    for (fault, kind, words) in cases {
        for_each_scheme(fault, |server, url, options| {
            assert_fails(open(url, &options), kind, words);
            assert_eq!(server.requests().len(), 1, "{words}");
        });
    }
}

#[test]
fn a_server_that_stops_heeding_range_gives_no_wrong_values() {
    let answer: Answer =
        |request| if request.number == 0 { Reply::part(request, &FILE) } else { Reply::new(200, &FILE[..]) };
    for_each_scheme(answer, |_, url, options| {
        assert_fails(open(url, &options).and_then(|file| read(&file)), ErrorKind::Io, "ignores Range");
    });
}

#[test]
fn silence_times_out() {
    let cases: [Answer; 2] = [
        |_| Reply::none(Then::Stall(mpsc::channel().0)),
        |request| Reply::part(request, &FILE).cut(10, Then::Stall(mpsc::channel().0)),
    ];
    for fault in cases {
        for_each_scheme(fault, |_, url, options| {
            let outcome = open(url, &options.timeout(Duration::from_millis(50)));
            assert_fails(outcome, ErrorKind::Io, "timed out after 50ms without a byte from the server (2 attempts)");
        });
    }
}

/// Neither would end within an hour.
#[test]
fn cancelling_drops_a_stalled_request_and_ends_the_retries() {
    for (scheme, stalls) in [(0, true), (1, true), (0, false)] {
        let (is_broken, is_met) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
        let (hung_up, hang_ups) = mpsc::channel();
        let server = Server::start({
            let (is_broken, is_met) = (is_broken.clone(), is_met.clone());
            move |request| {
                if !is_broken.load(SeqCst) {
                    return Reply::part(request, &FILE);
                }
                is_met.store(true, SeqCst);
                if stalls {
                    Reply::none(Then::Stall(hung_up.clone()))
                } else {
                    Reply::status(503).with("Retry-After", 60)
                }
            }
        });
        let file = open(&urls(&server)[scheme], &options_for(&server).retries(100)).unwrap();
        let until_met =
            move |_, _| if is_met.load(SeqCst) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let matrix = file.matrix("/X").unwrap().with_options(ReadOptions::default().progress(until_met));
        is_broken.store(true, SeqCst);
        assert_fails(matrix.read::<f64>(), ErrorKind::Cancelled, "");
        if stalls {
            hang_ups.recv_timeout(Duration::from_secs(120)).expect("the connection is closed");
        }
        is_broken.store(false, SeqCst);
        assert_eq!(read(&file).unwrap(), values(0.0));
    }
}

#[test]
fn a_replaced_file_is_an_error_until_it_is_refreshed() {
    type Marked = fn(&Request, &[u8], usize) -> Reply;
    let cases: [Marked; 6] = [
        |request, file, version| match request.header("if-match") {
            Some(tag) if tag != format!("\"{version}\"") => Reply::status(412),
            Some(_) => Reply::part(request, file),
            None if request.range().0 == 0 => Reply::part(request, file).with("ETag", format!("\"{version}\"")),
            None => Reply::status(428),
        },
        |request, file, version| Reply::part(request, file).with("ETag", format!("\"{version}\"")),
        |request, file, version| match request.header("if-match") {
            Some(_) => Reply::status(412),
            None => Reply::part(request, file).with("ETag", format!("W/\"{version}\"")),
        },
        |request, file, version| Reply::part(request, file).with("Last-Modified", version),
        |request, file, version| Reply::part(request, file).with("ETag", "W/\"0\"").with("Last-Modified", version),
        |request, file, version| Reply::part(request, &[file, &vec![0; version]].concat()),
    ];
    let files = Arc::new([FILE.clone(), file_of(&values(1.0))]);
    for marked in cases {
        let version = Arc::new(AtomicUsize::new(0));
        let (files, served) = (files.clone(), version.clone());
        let answer = move |request: &Request| {
            let version = served.load(SeqCst);
            marked(request, &files[version], version)
        };
        for_each_scheme(answer, |_, url, options| {
            version.store(0, SeqCst);
            let mut file = open(url, &options).unwrap();
            let matrix = file.matrix("/X").unwrap();
            version.store(1, SeqCst);
            assert_fails(matrix.read::<f64>(), ErrorKind::Stale, "was replaced");
            file.refresh().unwrap();
            assert_eq!(read(&file).unwrap(), values(1.0));
        });
    }
}

#[test]
fn a_file_that_is_deleted_or_replaced_within_one_range_is_stale() {
    let cases: [Answer; 2] = [
        |request| if request.number == 0 { Reply::part(request, &FILE) } else { Reply::status(404) },
        |request| {
            let reply = Reply::part(request, &FILE).with("ETag", format!("\"{}\"", request.number.min(1)));
            if request.number == 0 { reply.with("Content-Length", 10).cut(10, Then::Serve) } else { reply }
        },
    ];
    for answer in cases {
        for_each_scheme(answer, |_, url, options| {
            assert_fails(open(url, &options).and_then(|file| read(&file)), ErrorKind::Stale, "replaced or deleted");
        });
    }
}
