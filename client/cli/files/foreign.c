#include "client/cli/files/foreign.h"

#include <string.h>
#include <strings.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

bool foreign_extension(const char *extension) {
  static const char *const known[] = {
      "parquet", "pq",   "arrow",  "arrows", "feather", "ipc",  "orc",  "avro",   "sqlite", "sqlite3",     "db",
      "duckdb",  "npz",  "h5",     "hdf5",   "hdf",     "nc",   "mat",  "mtx",    "fits",   "zarr",        "rds",
      "rdata",   "dta",  "pt",     "pth",    "pkl",     "onnx", "gguf", "pickle", "joblib", "safetensors", "json",
      "jsonl",   "xml",  "ndjson", "yaml",   "yml",     "toml", "html", "cbor",   "xls",    "msgpack",     "xlsx",
      "ods",     "gz",   "bz2",    "xz",     "zst",     "lz4",  "zip",  "tar",    "tgz",    "7z",          "png",
      "jpg",     "jpeg", "tif",    "tiff",   "svg",     "pdf",  "wav"};
  for (size_t i = 0; i < LENGTH(known); i++)
    if (!strcasecmp(extension + 1, known[i]))
      return true;
  return false;
}

#define GET_ONE ", so take a column from it with 'gpuprim-table get'"

const char *foreign_contents(const struct input *file) {
  static const struct {
    const char *start, *advice;
  } known[] = {{"PK\3\4", "a zip or .npz archive, so unzip it, or save one array with numpy.save"},
               {"\x1f\x8b\x08", "compressed, so gunzip it"},
               {"\x28\xb5\x2f\xfd", "compressed, so unzstd it"},
               {"\3757zXZ", "compressed, so unxz it"},
               {"BZh91AY", "compressed, so bunzip2 it"},
               {"PAR1", "a Parquet file" GET_ONE},
               {"ARROW1", "an Arrow file" GET_ONE},
               {"\x89HDF\r\n", "an HDF5 file, so save one array from it with numpy.save"}};
  for (size_t i = 0; i < LENGTH(known); i++)
    if (input_starts_with(file, known[i].start))
      return known[i].advice;
  return NULL;
}
