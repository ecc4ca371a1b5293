//! Servers that work.

use h5matrix::ndarray::Array2;
use h5matrix::{ErrorKind, OpenOptions};
use h5matrix_remote::RemoteOptions;
use tokio::runtime::Builder;

use crate::server::{Reply, Server, Then};
use crate::{FILE, assert_fails, file_of, open, options_for, read, urls, values};

#[test]
fn a_url_is_requested_as_it_was_given_and_only_with_get() {
    let target = "/a%2Bb//c+d~%7e.h5?Signature=x%2Fy%3D&Expires=1";
    let server = Server::start(|request| Reply::part(request, &FILE));
    let file = h5matrix_remote::open(&format!("{}{target}#fragment", server.url)).unwrap();
    assert_eq!(read(&file).unwrap(), values(0.0));
    assert_eq!(file.name(), format!("{}/a%2Bb//c+d~%7e.h5", server.url));
    for request in server.requests() {
        assert_eq!((&*request.method, &*request.target), ("GET", target));
        assert_eq!(request.header("accept-encoding"), Some("identity"));
    }
}

#[test]
fn a_small_file_takes_one_request_even_if_it_is_sent_whole() {
    let small = Array2::ones((3, 3));
    for heeds_range in [true, false] {
        let bytes = file_of(&small);
        let server = Server::start(
            move |request| if heeds_range { Reply::part(request, &bytes) } else { Reply::new(200, &*bytes) },
        );
        for url in urls(&server) {
            assert_eq!(read(&open(&url, &options_for(&server)).unwrap()).unwrap(), small);
        }
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn headers_that_do_not_concern_the_bytes_do_no_harm() {
    let server = Server::start(|request| {
        let reply = Reply::part(request, &FILE).without("Content-Length").cut(usize::MAX, Then::Close);
        let reply = reply.with("Content-Disposition", "attachment; filename=\"größe.h5\"");
        reply.with("Last-Modified", "yesterday").with("Content-Encoding", "UTF-8").with("ETag", "unquoted")
    });
    for url in urls(&server) {
        assert_eq!(read(&open(&url, &options_for(&server)).unwrap()).unwrap(), values(0.0));
    }
}

#[test]
fn an_empty_file_is_not_hdf5() {
    for status in [200, 416] {
        let server = Server::start(move |_| Reply::status(status));
        assert_fails(open(&urls(&server)[0], &options_for(&server)), ErrorKind::NotHdf5, "x.h5");
    }
}

#[test]
fn the_calls_work_within_any_tokio_runtime() {
    let server = Server::start(|request| Reply::part(request, &FILE));
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.build().unwrap();
        let url = urls(&server)[0].clone();
        let work = move || {
            let mut file = h5matrix_remote::open_with(&url, &RemoteOptions::default(), &OpenOptions::default())?;
            file.refresh()?;
            read(&file)
        };
        let (in_task, in_blocking_task) = (work.clone(), work.clone());
        runtime.block_on(async {
            assert_eq!(work().unwrap(), values(0.0));
            assert_eq!(tokio::spawn(async move { in_task() }).await.unwrap().unwrap(), values(0.0));
            assert_eq!(tokio::task::spawn_blocking(in_blocking_task).await.unwrap().unwrap(), values(0.0));
        });
    }
}

#[test]
fn the_buckets_region_is_found_once() {
    let server = Server::start(|request| match request.headers["authorization"].contains("/eu-north-1/") {
        true => Reply::part(request, &FILE),
        false => Reply::status(301).with("x-amz-bucket-region", "eu-north-1"),
    });
    let mut file = open("s3://bucket/x.h5", &options_for(&server)).unwrap();
    file.refresh().unwrap();
    assert_eq!(read(&file).unwrap(), values(0.0));
    assert_eq!(server.requests().iter().filter(|it| it.headers["authorization"].contains("/us-east-1/")).count(), 1);
}

#[test]
fn without_keys_nothing_is_signed() {
    let server = Server::start(|_| Reply::status(403));
    let options = RemoteOptions::default().aws_variables([("AWS_ENDPOINT_URL", &server.url)]);
    assert_fails(open("s3://bucket/a b%20.h5", &options), ErrorKind::Io, "403 Forbidden to an anonymous request");
    let [request] = &server.requests()[..] else { panic!("one request") };
    assert_eq!((&*request.target, request.header("authorization")), ("/bucket/a%20b%2520.h5", None));
}

#[test]
fn wrong_urls_and_options_are_refused_before_any_request() {
    let server = Server::start(|request| Reply::part(request, &FILE));
    let (options, [url, _]) = (options_for(&server), urls(&server));
    let long = "x".repeat(70_000);
    let mut cases: Vec<_> = [
        "hush.h5",
        "gs://bucket/hush",
        "http://me:hush/hush@127.0.0.1/x.h5",
        "s3://id:hush/hush@bucket/x.h5",
        "s3://bucket",
        "s3://../x.h5",
        "s3://bucket//x.h5",
        "s3://bucket/a/../x.h5",
        &format!("s3://bucket/{long}"),
        &format!("{url}?hush={long}"),
    ]
    .map(|url| (url.to_owned(), options.clone()))
    .into();
    for (name, value) in [("Range", "bytes=0-"), ("hush hush", "x"), ("X-Key", "hush\r\nHost: x")] {
        cases.extend(urls(&server).map(|url| (url, options.clone().header(name, value))));
    }
    cases.push((url, options.timeout(Default::default())));
    for (url, options) in cases {
        let error = assert_fails(open(&url, &options), ErrorKind::InvalidArgument, "");
        assert!(!format!("{error:?}").contains("hush"), "{error}");
    }
    assert!(server.requests().is_empty());
}
