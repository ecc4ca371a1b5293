//! Compares two objects.

use h5matrix::DiffOptions;
use jni::Env;

use crate::codec::Reply;
use crate::failure::Result;
use crate::handles::Handle;
use crate::objects::Node;
use crate::progress::Listener;
use crate::wire::{DiffSetting, FoundDifference};

pub(crate) fn diff(
    env: &mut Env,
    a: Handle,
    b: Handle,
    settings: Vec<DiffSetting>,
    threads: u32,
    listener: Listener,
) -> Result<Reply<Vec<FoundDifference>>> {
    let (a, b, options) = (a.get::<Node>(env)?, b.get::<Node>(env)?, DiffOptions::default().threads(threads as usize));
    let options = settings.into_iter().fold(options, |options, setting| match setting {
        DiffSetting::AbsoluteTolerance { amount } => options.absolute_tolerance(amount),
        DiffSetting::RelativeTolerance { share } => options.relative_tolerance(share),
        DiffSetting::IgnoreNumberTypes => options.ignore_number_types(),
    });
    let found = listener.follow(env, |progress| h5matrix::diff(a.object(), b.object(), &options.progress(progress)))?;
    let sent = found.into_iter().map(|found| FoundDifference {
        text: found.to_string(),
        path: found.path,
        attribute: found.attribute,
        kind: found.kind,
        detail: found.detail,
        count: found.count,
        first: found.first.into_iter().map(|index| index as i64).collect(),
        largest: found.largest,
    });
    Ok(Reply::from(Vec::from_iter(sent)))
}
