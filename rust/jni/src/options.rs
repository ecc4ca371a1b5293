//! Builds the library's options from the lists of settings that Java keeps.

use h5matrix::{BatchOptions, OpenOptions, PackOptions, WriteOptions};

use crate::wire::{BatchSetting, OpenSetting, PackSetting, WriteSetting};

pub(crate) fn open_options(settings: Vec<OpenSetting>) -> OpenOptions {
    let capped = |limit: u64| limit.try_into().unwrap_or(u32::MAX);
    settings.into_iter().fold(OpenOptions::default(), |options, setting| match setting {
        OpenSetting::AllowFolder { folder } => options.allow_folder(folder),
        OpenSetting::AllowFolderInStore { folder } => options.allow_folder(folder),
        OpenSetting::MaxTypeDepth { depth } => options.max_type_depth(capped(depth)),
        OpenSetting::MaxRank { rank } => options.max_rank(capped(rank)),
        OpenSetting::MaxChunkBytes { bytes } => options.max_chunk_bytes(bytes),
        OpenSetting::MaxExpansion { times } => options.max_expansion(times),
        OpenSetting::MaxMetadataBytes { bytes } => options.max_metadata_bytes(bytes),
        OpenSetting::NamedConvention { convention } => options.convention(convention),
        OpenSetting::FillMissingSources => options.fill_missing_sources(),
    })
}

pub(crate) fn pack_options(settings: Vec<PackSetting>) -> PackOptions {
    settings.into_iter().fold(PackOptions::default(), |options, setting| match setting {
        PackSetting::ScratchBytes { bytes } => options.scratch_bytes(bytes),
        PackSetting::MaxBlockRows { rows } => options.max_block_rows(rows),
    })
}

pub(crate) fn batch_options(settings: Vec<BatchSetting>) -> BatchOptions {
    settings.into_iter().fold(BatchOptions::default(), |options, setting| match setting {
        BatchSetting::BatchSize { rows } => options.batch_size(rows),
        BatchSetting::Seed { seed } => options.seed(seed as u64),
        BatchSetting::MemoryBytes { bytes } => options.memory_bytes(bytes),
    })
}

pub(crate) fn write_options(settings: Vec<WriteSetting>) -> WriteOptions {
    settings.into_iter().fold(WriteOptions::default(), |options, setting| match setting {
        WriteSetting::Gzip { level } => options.gzip(level),
        WriteSetting::Lz4 => options.lz4(),
        WriteSetting::Zstd { level } => options.zstd(level),
        WriteSetting::Shuffle => options.shuffle(),
        WriteSetting::Fletcher32 => options.fletcher32(),
        WriteSetting::Chunks { shape } => options.chunks(&shape),
        WriteSetting::MaxShape { shape } => options.max_shape(&shape),
        WriteSetting::StoredAs { element_type } => options.stored_as(element_type),
        WriteSetting::KeepType => options.keep_type(),
        WriteSetting::KeepNames => options.keep_names(),
        WriteSetting::StoredAsType { datatype } => options.datatype(&datatype.0),
        WriteSetting::FillValue { value } => options.fill_value(value),
        WriteSetting::Sparse => options.sparse(),
        WriteSetting::Pack => options.pack(),
        WriteSetting::Threads { count } => options.threads(count as usize),
        WriteSetting::Replace => options.replace(),
    })
}
