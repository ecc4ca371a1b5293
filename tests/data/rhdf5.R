# Writes rhdf5.h5, which is kept so that the tests need no R: Rscript rhdf5.R
library(rhdf5)
file <- "rhdf5.h5"
unlink(file)
h5createFile(file)
counts <- matrix(c(1L, NA, 3L, -2147483647L, 0L, 6L), nrow = 2)
h5write(counts, file, "counts")
h5write(matrix(c(0.5, NA, NaN, Inf), nrow = 1), file, "reals")
h5write(c(TRUE, NA, FALSE), file, "flags")
h5closeAll()
print(h5dump(file))
