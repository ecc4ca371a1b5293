# Writes hdf5array_10x.h5 and cells.h5seurat: Rscript sparse_groups.R, in a folder that has neither.
suppressMessages({library(HDF5Array); library(hdf5r)})
x <- matrix(c(0, 1, 0, 0, 3, 2, 5, 0, 0, 0, 0, 0), 3)
genes <- paste0("g", 1:3); cells <- paste0("c", 1:4)
# This is what writeTENxMatrix does before it opens the result, which fails in Debian's build.
ten_x <- function(x, names, group) {
  sink <- TENxRealizationSink(dim(x), names, "double", "hdf5array_10x.h5", group)
  close(BLOCK_write_to_sink(sink, DelayedArray(x)))
}
ten_x(x, list(genes, cells), "both"); ten_x(x, list(genes, NULL), "genes"); ten_x(x[, 1:3], NULL, "square")

# These are the names and the types that SeuratDisk gives to hdf5r.
file <- H5File$new("cells.h5seurat", "w")
put <- function(group, ...) { all <- list(...); for (name in names(all)) group[[name]] <- all[[name]]; group }
mark <- function(object, ...) { all <- list(...); for (name in names(all)) object$create_attr(name, all[[name]]) }
sparse <- function(group, name, x) {
  x <- as(x, "CsparseMatrix")
  mark(put(group$create_group(name), indices = x@i, indptr = x@p, data = x@x), dims = dim(x))
}
mark(put(file, cell.names = cells), active.assay = "RNA", project = "test", version = "4.0.0")
assays <- file$create_group("assays")
rna <- put(assays$create_group("RNA"), features = genes, scale.data = x[2:3, ] / 2, scaled.features = genes[2:3])
sparse(rna, "counts", x); sparse(rna, "data", 2 * x)
put(rna$create_group("meta.features"), mean = c(0.5, NA, 2))
put(assays$create_group("ADT"), features = genes[1:2], data = matrix(c(1:7, NA), 2))
pca <- file$create_group("reductions")$create_group("pca")
mark(put(pca, cell.embeddings = t(x), feature.loadings = x[, 1:3], features = genes), key = "PC_")
sparse(file$create_group("graphs"), "nn", rbind(x, 1:4))
frame <- put(file$create_group("meta.data"), n = c(4L, NA, 6L, 7L), kept = c(1L, 0L, 2L, 1L), `_index` = cells)
put(frame$create_group("type"), levels = c("B", "T"), values = c(2L, 1L, NA, 2L))
mark(frame[["kept"]], s3class = "logical")
mark(frame, colnames = c("type", "n", "kept"), `_index` = "_index")
file$close_all()
