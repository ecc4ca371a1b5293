//! Sends the requests that `object_store` builds and signs.
//!
//! Its own transport would let a session token, the caller's headers and, as the referrer, a query follow a redirect to
//! any host. It would also read an error's body however long that is, and take compressed bytes for the file's.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, IF_MATCH, LOCATION, RANGE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
};
use reqwest::{Body, Request, Response};
use url::Url;

use crate::fault::Fault;
use crate::{network, reply};

const MOST_REDIRECTS: usize = 10;

/// Marks a request as one for a part of the file. The others are for credentials.
#[derive(Clone)]
pub struct Part(pub Range<u64>);

/// The transport of one file.
#[derive(Clone, Default)]
pub struct Transport {
    /// The caller's headers, unless they are part of what `object_store` signs.
    headers: HeaderMap,
    /// The region that requests are signed for, if this is S3.
    region: Option<String>,
    /// Where the file's URL last led, which saves later requests the detour.
    target: Arc<Mutex<Option<Url>>>,
}

impl Transport {
    pub fn for_http(headers: HeaderMap) -> Self {
        Self { headers, ..Self::default() }
    }

    pub fn for_s3(region: &str) -> Self {
        Self { region: Some(region.into()), ..Self::default() }
    }

    fn target(&self) -> MutexGuard<'_, Option<Url>> {
        self.target.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn get_part(&self, request: &HttpRequest, asked: &Range<u64>) -> Result<HttpResponse, Fault> {
        let response = self.find(request).await?;
        if let Some(region) = self.other_region(&response) {
            return Err(Fault::OtherRegion(region.into()));
        }
        let version = reply::check_part(response.status(), response.headers(), asked)?;
        // `object_store` is shown only these headers, since it refuses replies over others, such as a file name that is
        // not ASCII, or for lack of a length.
        let end = asked.end.min(version.length);
        let head = http::Response::builder()
            .status(StatusCode::PARTIAL_CONTENT)
            .header(CONTENT_RANGE, format!("bytes {}-{}/{}", asked.start, end - 1, version.length))
            .header(CONTENT_LENGTH, end - asked.start)
            .extension(version);
        head.body(body_of(response)).map_err(|cause| Fault::Lasting(cause.to_string()))
    }

    /// S3 names a bucket's region when it refuses a request that went to, or was signed for, another one.
    fn other_region<'a>(&self, response: &'a Response) -> Option<&'a str> {
        let (own, named) = (self.region.as_ref()?, reply::text(response.headers(), "x-amz-bucket-region")?);
        (matches!(response.status().as_u16(), 301 | 400) && named != own && reply::is_region(named)).then_some(named)
    }

    async fn find(&self, request: &HttpRequest) -> Result<Response, Fault> {
        let first = url_of(request)?;
        let known = self.target().clone();
        let mut headers = request.headers().clone();
        if let Some(target) = known {
            // A target is often signed for a short time, or is one of several mirrors.
            if let Ok(response) = self.follow(&headers, &first, target).await
                && !response.status().is_client_error()
            {
                return Ok(response);
            }
            // A server that only redirects may have tags of its own. For S3 the header is part of the signature.
            if self.region.is_none() {
                headers.remove(IF_MATCH);
            }
        }
        self.follow(&headers, &first, first.clone()).await
    }

    async fn follow(&self, given: &HeaderMap, first: &Url, mut url: Url) -> Result<Response, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            let mut outgoing = Request::new(Method::GET, url.clone());
            let headers = outgoing.headers_mut();
            if url.origin() == first.origin() {
                headers.extend(self.headers.clone());
                headers.extend(given.clone());
            } else {
                let harmless = given.iter().filter(|(name, _)| [RANGE, IF_MATCH].contains(name));
                headers.extend(harmless.map(|(name, value)| (name.clone(), value.clone())));
            }
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            let response = network::client_for(&url)?.execute(outgoing).await?;
            match response.headers().get(LOCATION) {
                Some(location) if matches!(response.status().as_u16(), 301..=303 | 307 | 308) => {
                    url = redirected(&url, location)?;
                }
                _ => {
                    if response.status().is_success() {
                        *self.target() = (url != *first).then_some(url);
                    }
                    return Ok(response);
                }
            }
        }
        Err(Fault::Lasting(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }
}

fn redirected(from: &Url, location: &HeaderValue) -> Result<Url, Fault> {
    match from.join(&String::from_utf8_lossy(location.as_bytes())) {
        Ok(to) if to.scheme() == "http" && from.scheme() == "https" => {
            Err(Fault::lasting("the server redirects from https to http"))
        }
        // Clouds have their metadata services there.
        Ok(to) if network::is_link_local(&to) && to.host() != from.host() => {
            Err(Fault::lasting("the server redirects to a link-local address"))
        }
        Ok(to) if matches!(to.scheme(), "http" | "https") => Ok(without_user(to)),
        _ => Err(Fault::lasting("the server redirects to something that is not an http or https URL")),
    }
}

pub fn without_user(mut url: Url) -> Url {
    // These fail only for a URL that cannot have a user.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// Follows no redirect, since the request may hold a token.
async fn get_credentials(request: &HttpRequest) -> Result<HttpResponse, Fault> {
    let mut outgoing = Request::new(request.method().clone(), url_of(request)?);
    *outgoing.headers_mut() = request.headers().clone();
    *outgoing.body_mut() = request.body().as_bytes().cloned().map(Body::from);
    let response = network::client_for(outgoing.url())?.execute(outgoing).await?;
    reply::check_status(response.status(), response.headers())?;
    Ok(HttpResponse::new(body_of(response)))
}

fn url_of(request: &HttpRequest) -> Result<Url, Fault> {
    Url::parse(&request.uri().to_string()).map_err(|cause| Fault::Invalid(format!("the URL is not valid: {cause}")))
}

fn body_of(response: Response) -> HttpResponseBody {
    HttpResponseBody::new(Body::from(response).map_err(|error| carrying(error.into())))
}

/// An error that passes through `object_store`, and from which the fault is taken again.
fn carrying(fault: Fault) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, fault)
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        match request.extensions().get() {
            Some(Part(asked)) => self.get_part(&request, asked).await,
            None => get_credentials(&request).await.map_err(|fault| Fault::Credentials(fault.into())),
        }
        .map_err(carrying)
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// Leaves out the target, whose query may be secret.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This only judges the header, and sends nothing.
    #[test]
    fn no_redirect_leads_to_a_link_local_address() {
        let from = Url::parse("http://127.0.0.1/x.h5").unwrap();
        for location in ["http://169.254.0.1/", "//[fe80::1]/"] {
            let refusal = redirected(&from, &HeaderValue::from_static(location)).unwrap_err();
            assert!(refusal.to_string().contains("link-local"));
        }
    }
}
