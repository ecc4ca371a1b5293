/** Changes SystemDS's classes as they are loaded. Nothing here may load one of them. */
package io.h5matrix.systemds.internal.agent;
