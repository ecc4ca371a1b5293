package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.hdf5;

import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables go through Spark and back, and the library that wrote each finds it unchanged. */
@Tag("smoke")
class RoundTripTest {
  /** The rows fill several partitions, and the numbers reach both ends of their types. */
  private static final String COMMON =
      """
      import os, anndata, pandas as pd, scipy.sparse as sp
      os.chdir(path)
      n = np.arange(1500)
      numbers = {k: np.array([np.iinfo(k).min, np.iinfo(k).max, 7], k)[n % 3] for k in "i1 i2 i4 i8 u1 u2 u4 u8".split()}
      numbers |= {k: np.array([0.1, np.nan, -np.inf, np.finfo(k).max], k)[n % 4] for k in ("f2", "f4", "f8")}
      numbers["flag"] = n % 5 == 0
      texts = np.array(["\\u65e5\\U0001f600" * (at % 4) + "x" * (at % 7) for at in n], object)
      """;

  private static final String STRICTLY = COMMON + "warnings.simplefilter('error')\n";

  @TempDir Path folder;

  private Dataset<Row> read(String file, Map<String, String> options) {
    return hdf5().option("layout", "columns").options(options).load(folder + "/" + file);
  }

  /** Spark 3.5 does not save durations in the default mode. */
  private static DataFrameWriter<Row> table(Dataset<Row> frame) {
    return frame.write().format("hdf5").option("layout", "columns").mode("overwrite");
  }

  @Test
  void recordsOfH5pyComeBackThroughAFolder() throws IOException {
    Libhdf5.script(
        folder,
        COMMON
            + """
            columns = numbers | {"row": n[::-1], "Flag": n % 2 == 0, "a.b c": texts.astype(h5py.string_dtype())}
            columns["color"] = (n % 2).astype(h5py.enum_dtype({"red": 0, "blue": 1}, "i1"))
            for unit in "s", "ms", "us", "ns":
                for name, kind in {"date": "M8", "span": "m8"}.items():
                    times = np.where(n % 9, (n - 700) * 1000, np.iinfo("i8").min).view(f"{kind}[{unit}]")
                    columns[f"{name}_{unit}"] = times.astype(h5py.opaque_dtype(times.dtype))
            records = np.zeros(len(n), [(name, values.dtype) for name, values in columns.items()])
            for name, values in columns.items():
                records[name] = values
            h5py.File("in.h5", "w").create_dataset("t", data=records, chunks=(100,), compression="gzip").file.close()
            """);
    table(read("in.h5", Map.of())).option("chunks", 100).save(folder + "/parts");
    table(read("parts", Map.of())).option("singleFile", true).save(folder + "/out.h5");
    Libhdf5.script(
        folder,
        STRICTLY
            + """
            assert len(os.listdir("parts")) > 1
            before, after = h5py.File("in.h5")["t"][...], h5py.File("out.h5")["data"][...]
            assert after.dtype.names == before.dtype.names
            for name in before.dtype.names:
                np.testing.assert_array_equal(after[name], before[name], name, strict=True)
                for check in h5py.check_enum_dtype, h5py.check_string_dtype:
                    assert check(after.dtype[name]) == check(before.dtype[name]), name
            """);
  }

  @Test
  void framesOfPandasComeBackAsRecords() throws IOException {
    Libhdf5.script(
        folder,
        COMMON
            + """
            when = pd.to_datetime(np.where(n % 9, (n - 700) * 10**12 + 1000, np.iinfo("i8").min))
            frame = pd.DataFrame(numbers | {"text": texts + "y", "when": when, "span": when - when[1]})
            frame = frame.assign(zoned=when.tz_localize("UTC")).set_axis(pd.Index(n * 3, name="key"))
            frame.to_hdf("fixed.h5", key="df")
            frame.assign(kind=pd.Categorical.from_codes(n % 2, ["b", "a"])).to_hdf("table.h5", key="df", format="table")
            """);
    Map.of("fixed", "ticks", "table", "exact")
        .forEach(
            (format, times) ->
                table(read(format + ".h5", Map.of("rowNames", "true", "times", times)))
                    .option("singleFile", true)
                    .save(folder + "/" + format + "-out.h5"));
    Libhdf5.script(
        folder,
        STRICTLY
            + """
            for form in "fixed", "table":
                data = h5py.File(f"{form}-out.h5")["data"]
                after = pd.DataFrame(data[...]).set_index("key")
                after["text"] = after["text"].str.decode("utf-8")
                for name in data.attrs["utc-columns"]:
                    after[name] = after[name].dt.tz_localize("UTC")
                if form == "table":
                    labels = h5py.check_enum_dtype(data.dtype["kind"])
                    after["kind"] = pd.Categorical.from_codes(after["kind"], sorted(labels, key=labels.get))
                pd.testing.assert_frame_equal(after, pd.read_hdf(f"{form}.h5"), check_exact=True)
            """);
  }

  @Test
  void anAnnDataComesBackWholeAndAsItsObs() throws IOException {
    Libhdf5.script(
        folder,
        COMMON
            + """
            obs = pd.DataFrame(numbers | {
                "text": texts + n.astype(str).astype(object),
                "size": pd.Categorical.from_codes(n % 4 - 1, ["S", "M", "L"], ordered=True),
                "batch": pd.Categorical.from_codes(n % 2, np.array([30, 10], "i2")),
                "age": pd.array(np.where(n % 5, n % 200, None), "UInt8"),
                "complete": pd.array(n, "Int32"),
                "alive": pd.array(np.where(n % 3, n % 2 == 0, None), "boolean"),
                "note": pd.array(np.where(n % 2, texts, None), "string"),
            }).set_axis(pd.Index([f"c{at}" for at in n], name="barcode"))
            x = sp.random(len(n), 20, 0.2, "csr", "f4", random_state=1)
            anndata.settings.allow_write_nullable_strings = True
            var = pd.DataFrame(index=pd.Index([f"g{at}" for at in range(20)], name="gene"))
            anndata.AnnData(x, obs, var).write_h5ad("in.h5ad", convert_strings_to_categoricals=False)
            """);
    table(read("in.h5ad", Map.of("dataset", "/obs", "rowNames", "true")))
        .save(folder + "/obs.h5ad");
    // Beside values, integers are bigints and labels are text.
    hdf5()
        .options(Map.of("obs", "*", "rowNames", "true", "elementType", "stored"))
        .load(folder + "/in.h5ad")
        .drop("u8", "batch")
        .write()
        .format("hdf5")
        .save(folder + "/out.h5ad");
    Libhdf5.script(
        folder,
        STRICTLY
            + """
            before, after = anndata.read_h5ad("in.h5ad"), anndata.read_h5ad("out.h5ad")
            before.obs["f2"] = before.obs["f2"].astype("f4")  # The one type that is widened.
            pd.testing.assert_frame_equal(anndata.read_h5ad("obs.h5ad").obs, before.obs, check_exact=True)
            pd.testing.assert_frame_equal(after.obs, before.obs.drop(columns=["u8", "batch"]), check_exact=True)
            pd.testing.assert_index_equal(after.var_names, before.var_names)
            assert after.X.format == "csr"
            np.testing.assert_array_equal(after.X.toarray(), before.X.toarray(), strict=True)
            """);
  }
}
