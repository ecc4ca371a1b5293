//! An HTTP server whose every reply a test decides.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub method: String,
    pub target: String,
    pub headers: BTreeMap<String, String>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The first and the last byte that are asked for.
    pub fn range(&self) -> (usize, usize) {
        let (first, last) = self.headers["range"].strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        (first.parse().unwrap(), last.parse().unwrap())
    }
}

/// What becomes of the connection after a reply.
pub enum Then {
    Serve,
    Close,
    Reset,
    /// Silence, until the client hangs up. That is reported.
    Stall(Sender<()>),
}

pub struct Reply {
    /// With 0, nothing is sent.
    status: u16,
    headers: BTreeMap<&'static str, String>,
    pub body: Vec<u8>,
    then: Then,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { status, headers: [("Content-Length", body.len().to_string())].into(), body, then: Then::Serve }
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, [])
    }

    pub fn none(then: Then) -> Self {
        Self { then, ..Self::status(0) }
    }

    pub fn redirect(location: impl ToString) -> Self {
        Self::status(307).with("Location", location)
    }

    /// The range of `file` that the request asks for, with nothing to tell its version by.
    pub fn part(request: &Request, file: &[u8]) -> Self {
        let (first, last) = request.range();
        if first >= file.len() {
            return Self::status(416);
        }
        let last = last.min(file.len() - 1);
        Self::new(206, &file[first..=last]).with("Content-Range", format!("bytes {first}-{last}/{}", file.len()))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    /// Sends only so much of the body.
    pub fn cut(mut self, length: usize, then: Then) -> Self {
        self.body.truncate(length);
        Self { then, ..self }
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default() };
        let (answer, requests) = (Arc::new(answer), server.requests.clone());
        // It serves until the process ends. A later server on its port would meet the client's idle connections.
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                thread::spawn(move || serve(&stream, &*answer, &requests));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, answer: &dyn Fn(&Request) -> Reply, log: &Mutex<Vec<Request>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(stream);
    loop {
        let head: Vec<_> = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some((method, rest)) = head.first().and_then(|line| line.split_once(' ')) else { return Ok(()) };
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let request = {
            let mut log = log.lock().unwrap();
            let request = Request {
                number: log.len(),
                method: method.into(),
                target: rest.trim_end_matches(" HTTP/1.1").into(),
                headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
            };
            log.push(request.clone());
            request
        };
        let Reply { status, headers, body, then } = answer(&request);
        if status != 0 {
            let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            stream.write_all(&[format!("HTTP/1.1 {status} hush\r\n{headers}\r\n").into_bytes(), body].concat())?;
        }
        match then {
            Then::Serve => {}
            Then::Close => return Ok(()),
            Then::Reset => return socket2::SockRef::from(stream).set_linger(Some(Duration::ZERO)),
            Then::Stall(hung_up) => {
                let _ = (input.read(&mut [0]), hung_up.send(()));
                return Ok(());
            }
        }
    }
}
