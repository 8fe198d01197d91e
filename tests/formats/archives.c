/* Compressed files and archives. SciPy's own files are tested from Python. */
#include "tests/formats/scratch.h"

#include "formats/files/npy.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

SCRATCH_SUITE(archives);

#define ONE_BY_ONE(value) ("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 " value)

/* The path's ending tells the kind of archive. */
static struct archive *begin_archive(const char *path) {
  struct archive *archive = archive_write_new();
  CHECK(archive_write_set_format_filter_by_ext(archive, path) == ARCHIVE_OK &&
            archive_write_open_filename(archive, path) == ARCHIVE_OK,
        "cannot write %s", path);
  return archive;
}

static void add_member(struct archive *archive, const char *name, const char *bytes,
                       size_t length) {
  struct archive_entry *entry = archive_entry_new();
  archive_entry_set_pathname(entry, name);
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_entry_set_size(entry, (la_int64_t)length);
  archive_write_header(archive, entry);
  archive_write_data(archive, bytes, length);
  archive_entry_free(entry);
}

/* The members are names and texts by turns. */
#define PACK(path, ...) pack(path, (const char *[]){__VA_ARGS__, NULL})

static void pack(const char *path, const char *const *members) {
  struct archive *archive = begin_archive(path);
  for (; members[0] != NULL; members += 2) {
    add_member(archive, members[0], members[1], strlen(members[1]));
  }
  archive_write_free(archive);
}

static void assert_reads(const char *path, const char *wanted) {
  test_set_note("%s", path);
  spw_tensor *tensor = scratch_read(path, SPW_FORMAT_AUTO);
  test_assert_stored(tensor, wanted);
  spw_tensor_free(tensor);
}

Test(archives, the_collections_main_matrix_is_found_among_its_companions) {
  static const char *const paths[] = {"x.tar",     "x.tar.gz", "x.tgz",
                                      "x.tar.bz2", "x.tar.xz", "x.zip"};
  for (size_t i = 0; i < SPW_COUNT_OF(paths); i++) {
    PACK(paths[i], "bus/bus_b.mtx", ONE_BY_ONE("1"), "bus/bus_names.txt", "text", "bus/bus.mtx",
         ONE_BY_ONE("2"), "bus/bus_coord.mtx", ONE_BY_ONE("3"));
    assert_reads(paths[i], "2");
  }
  PACK("x.tar", "./bus/bus_b.mtx", "broken", "./bus/bus.mtx", ONE_BY_ONE("2"));
  assert_reads("x.tar", "2");
}

Test(archives, a_lone_matrix_is_found_under_any_name) {
  PACK("x.zip", "README", "text", "__MACOSX/._a.tns", "junk", "deep/down/a.tns", "1 2 3");
  assert_reads("x.zip", ". 3");
}

Test(archives, a_choice_is_never_guessed) {
  PACK("x.zip", "a.mtx", ONE_BY_ONE("1"), "b.mtx", ONE_BY_ONE("2"));
  scratch_assert_refused("x.zip", SPW_ERROR_DATA,
                         "x.zip: the archive holds 2 matrices (a.mtx, b.mtx)");
  PACK("x.tar", "a/a.mtx", ONE_BY_ONE("1"), "b/b.mtx", ONE_BY_ONE("2"));
  scratch_assert_refused("x.tar", SPW_ERROR_DATA, "2 matrices");
  PACK("x.tar", "README", "text");
  scratch_assert_refused("x.tar", SPW_ERROR_DATA, "holds no file that ends with");
}

Test(archives, a_bad_member_is_named_with_its_line) {
  PACK("x.tar.gz", "a/a_b.mtx", ONE_BY_ONE("1"), "a/a.mtx", ONE_BY_ONE("1,5"));
  scratch_assert_refused("x.tar.gz", SPW_ERROR_DATA, "x.tar.gz(a/a.mtx):3: '1,5'");
}

typedef struct npy {
  const char *name, *dtype, *shape;
  size_t length;
  char values[4];
} npy;

static void add_npy(struct archive *archive, const npy *array) {
  enum { TEXT_AT = 10 };
  char bytes[128] = SPW_NPY_MAGIC "\1";
  const size_t length = (size_t)snprintf(bytes + TEXT_AT, sizeof bytes - TEXT_AT,
                                         "{'descr': '%s', 'fortran_order': False, 'shape': (%s)}",
                                         array->dtype, array->shape);
  bytes[TEXT_AT - 2] = (char)length;
  memcpy(bytes + TEXT_AT + length, array->values, array->length);
  add_member(archive, array->name, bytes, TEXT_AT + length + array->length);
}

static spw_status attempt_read(void *path) {
  spw_tensor *tensor = NULL;
  const spw_status status = spw_tensor_read(context, path, SPW_FORMAT_AUTO, &tensor);
  spw_tensor_free(tensor);
  return status;
}

Test(archives, each_allocation_fails_in_turn) {
  static const npy layouts[][4] = {
      {{"format.npy", "S3", "", 3, "coo"},
       {"data.npy", "u1", "2,", 2, {6, 5}},
       {"coords.npy", "u1", "2, 2", 4, {1, 0, 1, 0}}},
      {{"format.npy", "S3", "", 3, "dia"},
       {"data.npy", "u1", "1, 2", 2, {5, 6}},
       {"offsets.npy", "u1", "1,", 1, {0}}},
      {{"format.npy", "S3", "", 3, "bsr"},
       {"data.npy", "u1", "2, 1, 1", 2, {5, 6}},
       {"indices.npy", "u1", "2,", 2, {0, 1}},
       {"indptr.npy", "u1", "3,", 3, {0, 1, 2}}},
      {{"format.npy", "S3", "", 3, "csr"},
       {"data.npy", "u1", "3,", 3, {2, 3, 6}},
       {"indices.npy", "u1", "3,", 3, {0, 0, 1}},
       {"indptr.npy", "u1", "3,", 3, {0, 2, 3}}},
  };
  context->narrow_limit = 1; /* widening the indices allocates too */
  for (size_t i = 0; i < SPW_COUNT_OF(layouts); i++) {
    struct archive *archive = begin_archive("x.zip");
    add_npy(archive, &(npy){"shape.npy", "u1", "2,", 2, {2, 2}});
    for (size_t part = 0; part < SPW_COUNT_OF(layouts[i]) && layouts[i][part].name != NULL;
         part++) {
      add_npy(archive, &layouts[i][part]);
    }
    archive_write_free(archive);
    assert_reads("x.zip", "5 .; . 6");
    test_fail_each_allocation(attempt_read, "x.zip");
  }
  PACK("x.tar.gz", "a/a_b.mtx", "broken", "a/a.mtx", ONE_BY_ONE("2"));
  test_fail_each_allocation(attempt_read, "x.tar.gz");
}

static const char *const checked_files[] = {"a.mtx.gz", "a.tns.gz", "a.tns.bz2",       "a.tns.xz",
                                            "a.npy.gz", "a.npz",    "a.compressed.npz"};
static const char sample[] = "1.25 . 2; . . .; 4 5 6.5";

static scratch_file written_sample(const char *path) {
  spw_tensor *tensor = test_tensor(context, SPW_FORMAT_CSR, SPW_TYPE_F64, sample);
  ASSERT_OK(spw_tensor_write(context, tensor, path));
  spw_tensor_free(tensor);
  return *scratch_load(path);
}

/* Returns whether the file is refused. If not, it must give the sample. */
static bool is_refused(const char *path) {
  spw_tensor *tensor = NULL;
  const spw_status status = spw_tensor_read(context, path, SPW_FORMAT_CSR, &tensor);
  if (status == SPW_OK) {
    test_assert_stored(tensor, sample);
  }
  spw_tensor_free(tensor);
  return status != SPW_OK;
}

Test(archives, a_file_cut_anywhere_is_refused) {
  context->threads = 1;
  for (size_t i = 0; i < SPW_COUNT_OF(checked_files); i++) {
    const scratch_file whole = written_sample(checked_files[i]);
    for (size_t length = 0; length < whole.length; length += 1 + whole.length / 256) {
      test_set_note("%s, cut to %zu of %zu bytes", checked_files[i], length, whole.length);
      scratch_store(checked_files[i], whole.bytes, length);
      scratch_assert_refused(checked_files[i], SPW_ERROR_DATA, checked_files[i]);
    }
  }
}

Test(archives, a_flipped_bit_never_gives_another_matrix) {
  context->threads = 1;
  for (size_t i = 0; i < SPW_COUNT_OF(checked_files); i++) {
    scratch_file file = written_sample(checked_files[i]);
    size_t refusals = 0;
    for (size_t byte = 0; byte < file.length; byte++) {
      test_set_note("%s, byte %zu", checked_files[i], byte);
      file.bytes[byte] ^= 2;
      scratch_store(checked_files[i], file.bytes, file.length);
      file.bytes[byte] ^= 2;
      refusals += is_refused(checked_files[i]);
    }
    CHECK(refusals > file.length / 4, "only %zu flips were noticed", refusals);
  }
}

Test(archives, zstd_is_read_with_its_checksum_and_never_written_without) {
  char frame[] = "\x28\xb5\x2f\xfd\x04\x58\x41\x00\x00"
                 "1 2 3.5\n"
                 "\x41\x60\xf5\x61";
  scratch_store("a.tns.zst", frame, sizeof frame - 1);
  spw_tensor *tensor = scratch_read("a.tns.zst", SPW_FORMAT_AUTO);
  test_assert_stored(tensor, ". 3.5");
  CHECK(spw_tensor_write(context, tensor, "b.tns.zst") == SPW_ERROR_ARGUMENT, "it was written");
  spw_tensor_free(tensor);
  *(char *)memchr(frame, '5', sizeof frame) = '6';
  scratch_store("a.tns.zst", frame, sizeof frame - 1);
  scratch_assert_refused("a.tns.zst", SPW_ERROR_DATA, "checksum");
}
