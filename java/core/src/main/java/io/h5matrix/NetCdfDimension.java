package io.h5matrix;

/**
 * A dimension of a {@link NetCdfVariable}.
 *
 * @param name its name, without the path of its group; an axis that has no dimension is {@code
 *     phony_dim_} and the axis's number
 * @param length how many of its indices the variable has, or what is selected of it
 * @param isUnlimited whether it can grow
 */
public record NetCdfDimension(String name, long length, boolean isUnlimited) {}
