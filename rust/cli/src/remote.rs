//! The options for a file at a URL.

use std::io::Read;

use h5matrix::{Error, ErrorKind, File, OpenOptions, Result};

#[derive(clap::Args)]
pub struct Remote {
    /// Send this header too, given as 'Name: value'
    #[arg(long, value_name = "HEADER", help_heading = "URLs")]
    header: Vec<String>,
    /// How long to wait for the server's next byte [default: 20]
    #[arg(long, value_name = "SECONDS", help_heading = "URLs", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// How often to repeat a request after a fault that may pass [default: 5]
    #[arg(long, value_name = "N", help_heading = "URLs")]
    retries: Option<u32>,
    /// Ask the instance's or container's metadata service for S3 credentials, if the environment has none
    #[arg(long, help_heading = "URLs")]
    allow_metadata_service: bool,
}

/// A file's name for messages, its length, and its bytes.
pub type Download = (String, u64, Box<dyn Read>);

#[cfg(feature = "remote")]
impl Remote {
    pub fn open(&self, url: &str, options: &OpenOptions) -> Result<File> {
        h5matrix_remote::open_with(url, &self.options()?, options)
    }

    pub fn download(&self, url: &str) -> Result<Download> {
        let download = h5matrix_remote::internal::Download::start(url, &self.options()?)?;
        Ok((download.name.clone(), download.length, Box::new(download)))
    }

    fn options(&self) -> Result<h5matrix_remote::RemoteOptions> {
        use h5matrix_remote::RemoteOptions;

        let remote = RemoteOptions::default().allow_metadata_service(self.allow_metadata_service);
        let remote = self.timeout.map(std::time::Duration::from_secs).into_iter().fold(remote, RemoteOptions::timeout);
        let mut remote = self.retries.into_iter().fold(remote, RemoteOptions::retries);
        // The parser of arguments would quote a malformed header, which may hold a secret.
        for header in &self.header {
            let malformed = || Error::new(ErrorKind::InvalidArgument, "--header takes 'Name: value'");
            let (name, value) = header.split_once(':').ok_or_else(malformed)?;
            remote = remote.header(name, value.trim());
        }
        Ok(remote)
    }
}

#[cfg(not(feature = "remote"))]
impl Remote {
    pub fn open(&self, _: &str, _: &OpenOptions) -> Result<File> {
        Err(Self::refusal())
    }

    pub fn download(&self, _: &str) -> Result<Download> {
        Err(Self::refusal())
    }

    fn refusal() -> Error {
        Error::new(ErrorKind::Unsupported, "this command was built without the feature `remote`, which URLs need")
    }
}
