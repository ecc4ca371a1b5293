//! Turns the variables of AWS into the settings of a client.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Uri;
use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use url::Url;

use crate::fault::Fault;
use crate::options::RemoteOptions;
use crate::reply::is_region;

const DEFAULT_REGION: &str = "us-east-1";

/// The settings of a client, for any bucket.
#[derive(Clone)]
pub struct Settings {
    builder: AmazonS3Builder,
    pub region: String,
    pub is_anonymous: bool,
}

impl Settings {
    pub fn new(options: &RemoteOptions) -> Result<Self, Fault> {
        let variables = options.variables();
        let mut builder = AmazonS3Builder::new();
        for (name, value) in &variables {
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                check(key, value).map_err(|cause| Fault::Invalid(format!("{name} {cause}")))?;
                builder = builder.with_config(key, value);
            }
        }
        let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| DEFAULT_REGION.into());
        let is_anonymous = !has_credentials(&variables)? && !options.allows_metadata_service;
        // As in Amazon's own clients, this variable stands for every service. The token must not go to Amazon instead.
        if let Some(endpoint) = variables.get("AWS_ENDPOINT_URL")
            && assumes_role(&variables)
            && builder.get_config_value(&Key::StsEndpoint).is_none()
        {
            check(Key::StsEndpoint, endpoint).map_err(|cause| {
                Fault::Invalid(format!("AWS_ENDPOINT_URL {cause} to assume a role, unless AWS_ENDPOINT_URL_STS is set"))
            })?;
            builder = builder.with_config(Key::StsEndpoint, endpoint);
        }
        if is_anonymous {
            // Left without a provider of credentials, `object_store` would set up one that asks a metadata service.
            let nobody = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
            builder =
                builder.with_skip_signature(true).with_credentials(Arc::new(StaticCredentialProvider::new(nobody)));
        }
        Ok(Self { builder, region, is_anonymous })
    }

    /// Lets later clients use this one's credentials, which may have cost a request.
    pub fn share_credentials_of(&mut self, client: &AmazonS3) {
        self.builder = self.builder.clone().with_credentials(client.credentials().clone());
    }

    pub fn builder(&self, bucket: &str) -> AmazonS3Builder {
        self.builder.clone().with_bucket_name(bucket).with_region(&self.region)
    }
}

fn assumes_role(variables: &BTreeMap<String, String>) -> bool {
    let has = |name| variables.contains_key(name);
    !has("AWS_ACCESS_KEY_ID") && has("AWS_WEB_IDENTITY_TOKEN_FILE") && has("AWS_ROLE_ARN")
}

fn has_credentials(variables: &BTreeMap<String, String>) -> Result<bool, Fault> {
    let has = |name| variables.contains_key(name);
    match (has("AWS_ACCESS_KEY_ID"), has("AWS_SECRET_ACCESS_KEY")) {
        (true, true) => Ok(true),
        (false, false) => Ok(assumes_role(variables)),
        _ => Err(Fault::invalid("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together")),
    }
}

/// `object_store` panics over a value that does not fit into a URL or a header.
fn check(key: Key, value: &str) -> Result<(), &'static str> {
    match key {
        Key::Region | Key::DefaultRegion if !is_region(value) => Err("is not the name of a region"),
        Key::AccessKeyId | Key::SecretAccessKey | Key::Token if !value.chars().all(|c| matches!(c, ' '..='~')) => {
            Err("has a character that is not printable ASCII")
        }
        Key::Endpoint | Key::S3Endpoint | Key::StsEndpoint | Key::MetadataEndpoint if !is_endpoint(value) => {
            Err("must be an http or https URL without user information or a query")
        }
        Key::StsEndpoint if !value.starts_with("https://") => Err("must be an https URL"),
        Key::ContainerCredentialsRelativeUri | Key::ContainerCredentialsFullUri if value.parse::<Uri>().is_err() => {
            Err("is not a URI")
        }
        _ => Ok(()),
    }
}

fn is_endpoint(text: &str) -> bool {
    (text.starts_with("http://") || text.starts_with("https://"))
        && !text.contains(['@', '?', '#'])
        && text.len() <= 4096
        && Url::parse(text).is_ok()
        && text.parse::<Uri>().is_ok()
}

/// These only look at the settings. No client is built, so nothing can be sent.
#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")];

    fn given(variables: &[(&str, &str)]) -> RemoteOptions {
        RemoteOptions::default().aws_variables(variables.iter().copied())
    }

    fn signs(options: &RemoteOptions) -> bool {
        Settings::new(options).unwrap().builder("bucket").get_config_value(&Key::SkipSignature).unwrap() == "false"
    }

    #[test]
    fn only_the_caller_can_turn_on_a_metadata_service() {
        for variables in [
            &[][..],
            &[("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")],
            &[("AWS_SKIP_SIGNATURE", "false")],
            &[("AWS_ROLE_ARN", "role")],
            &[("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/keys")],
        ] {
            assert!(!signs(&given(variables)));
            assert!(signs(&given(variables).allow_metadata_service(true)));
        }
    }

    #[test]
    fn keys_or_a_role_sign() {
        assert!(signs(&given(&KEYS)));
        assert!(signs(&given(&[("AWS_ROLE_ARN", "role"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")])));
    }

    #[test]
    fn a_role_is_assumed_at_the_callers_endpoint() {
        let service = |more: &[(&str, &str)]| {
            let variables = [&[("AWS_ROLE_ARN", "role"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")], more].concat();
            Settings::new(&given(&variables)).map(|settings| settings.builder.get_config_value(&Key::StsEndpoint))
        };
        let (secure, plain) = ("https://127.0.0.1", ("AWS_ENDPOINT_URL", "http://127.0.0.1"));
        assert_eq!(service(&[("AWS_ENDPOINT_URL", secure)]).unwrap().unwrap(), secure);
        assert_eq!(service(&[plain, ("AWS_ENDPOINT_URL_STS", secure)]).unwrap().unwrap(), secure);
        assert!(service(&[plain]).unwrap_err().to_string().contains("must be an https URL"));
        assert!(service(&[plain, KEYS[0], KEYS[1]]).is_ok());
    }

    #[test]
    fn the_region_has_two_variables_and_a_default() {
        let region = |variables| Settings::new(&given(variables)).unwrap().region;
        assert_eq!(region(&[]), "us-east-1");
        assert_eq!(region(&[("AWS_DEFAULT_REGION", "a")]), "a");
        assert_eq!(region(&[("AWS_DEFAULT_REGION", "a"), ("AWS_REGION", "b")]), "b");
    }

    #[test]
    fn a_wrong_variable_is_named_and_not_quoted() {
        for (name, value) in [
            ("AWS_ACCESS_KEY_ID", "hush"),
            ("AWS_SESSION_TOKEN", "hush\n"),
            ("AWS_REGION", "hush/"),
            ("AWS_ENDPOINT_URL", "hush:9000"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1/hush hush"),
            ("AWS_ENDPOINT_URL_S3", "http://me:hush@127.0.0.1"),
        ] {
            let message = Settings::new(&given(&[(name, value)])).err().unwrap().to_string();
            assert!(message.starts_with(name) && !message.contains("hush"), "{message}");
        }
    }
}
