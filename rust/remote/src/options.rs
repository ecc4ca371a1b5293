//! What a caller can say about requests.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fmt};

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::fault::Fault;

/// Other values of these would change which bytes come back.
const RESERVED_HEADERS: [&str; 7] =
    ["accept-encoding", "content-length", "host", "if-match", "if-range", "range", "transfer-encoding"];

/// How a remote file is requested.
///
/// ```
/// # use std::time::Duration;
/// let options = h5matrix_remote::RemoteOptions::default().header("X-Api-Key", "k3y").timeout(Duration::from_secs(5));
/// assert!(!format!("{options:?}").contains("k3y"));
/// ```
#[derive(Clone)]
pub struct RemoteOptions {
    headers: Vec<(String, String)>,
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
    aws_variables: Option<BTreeMap<String, String>>,
    pub(crate) allows_metadata_service: bool,
}

impl Default for RemoteOptions {
    fn default() -> Self {
        Self {
            headers: Vec::new(),
            timeout: Duration::from_secs(20),
            retries: 5,
            aws_variables: None,
            allows_metadata_service: false,
        }
    }
}

impl RemoteOptions {
    /// Adds a header, such as `Authorization`, to every request. It does not follow a redirect to another scheme, host
    /// or port. One that is malformed, or that chooses the bytes as `Range` does, makes opening fail.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// How long a request may wait for its reply to begin, or for the next bytes of it. The default is 20 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often a request is repeated after a fault that may pass, such as status 503. The default is 5.
    #[must_use]
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Takes these variables for `s3` URLs, and none from the environment.
    ///
    /// | variables | give |
    /// |---|---|
    /// | `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_SESSION_TOKEN` | keys |
    /// | `AWS_WEB_IDENTITY_TOKEN_FILE`, `AWS_ROLE_ARN` | a role to assume, if there are no keys |
    /// | `AWS_REGION`, `AWS_DEFAULT_REGION` | the region to try first |
    /// | `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL` | a server other than Amazon's |
    #[must_use]
    pub fn aws_variables(self, variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { aws_variables: Some(variables.collect()), ..self }
    }

    /// Whether the metadata service of the instance or container is asked for credentials, if the variables give none.
    /// By default it is not, and access is then anonymous.
    #[must_use]
    pub fn allow_metadata_service(self, is_allowed: bool) -> Self {
        Self { allows_metadata_service: is_allowed, ..self }
    }

    /// The variables that are set and not empty.
    pub(crate) fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.aws_variables.clone().unwrap_or_else(|| {
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
        });
        variables.retain(|name, value| name.starts_with("AWS_") && !value.is_empty());
        variables
    }

    pub(crate) fn header_map(&self) -> Result<HeaderMap, Fault> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            // A name that is not valid may be a secret in the wrong place, so it is not shown.
            let name = HeaderName::try_from(name).map_err(|_| Fault::invalid("a header's name is not valid"))?;
            if RESERVED_HEADERS.contains(&name.as_str()) {
                return Err(Fault::invalid(format!("the header {name} cannot be set")));
            }
            let value = HeaderValue::try_from(value).ok().filter(|value| value.to_str().is_ok());
            let mut value = value.ok_or_else(|| Fault::invalid(format!("the header {name} needs printable ASCII")))?;
            value.set_sensitive(true);
            headers.try_append(name, value).map_err(|_| Fault::invalid("there are too many headers"))?;
        }
        Ok(headers)
    }
}

/// Leaves out the values of headers and variables, which may be secret.
impl fmt::Debug for RemoteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteOptions")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("allow_metadata_service", &self.allows_metadata_service)
            .finish_non_exhaustive()
    }
}
