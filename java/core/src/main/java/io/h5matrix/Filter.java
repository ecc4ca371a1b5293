package io.h5matrix;

import java.util.List;

/**
 * One step of a dataset's filter pipeline, as the file records it.
 *
 * @param id the number under which the filter is registered with The HDF Group
 * @param name its name
 * @param parameters its settings, which are unsigned numbers of 32 bits
 * @param isOptional whether a writer may skip it for a chunk
 */
public record Filter(int id, String name, List<Long> parameters, boolean isOptional) {}
