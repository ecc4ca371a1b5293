package io.h5matrix;

/**
 * The sizes of a file before and after {@link H5File#repack}.
 *
 * @param bytesBefore the length of the file that was read
 * @param bytesAfter the length of the file that was written
 */
public record Repacked(long bytesBefore, long bytesAfter) {}
