#include "formats/files/output.h"

#include "formats/files/waiting.h"
#include "src/arithmetic.h"
#include "src/status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, NAME_ATTEMPTS = 100 };

static const char descriptor_folder[] = "/proc/self/fd";

static spw_status cannot_write(const spw_output *output) {
  return SPW_FAIL(SPW_ERROR_IO, "%s: cannot write: %m", output->path);
}

/* `result` becomes the path of `name` in the folder of `path`, and may be `path` itself. */
static bool path_beside(const char *path, const char *name, char result[PATH_MAX]) {
  const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
  const size_t folder_length = slash != NULL ? (size_t)(slash + 1 - path) : 0;
  if (folder_length + strlen(name) >= PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  memmove(result, path, folder_length);
  memcpy(result + folder_length, name, strlen(name) + 1);
  return true;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static bool find_target(spw_output *output) {
  char link[PATH_MAX];
  bool found = path_beside("", output->path, output->target);
  for (int followed = 0; found && followed < MOST_LINKS; followed++) {
    const ssize_t length = readlink(output->target, link, sizeof link - 1);
    if (length < 0) {
      break;
    }
    link[length] = '\0';
    found = path_beside(output->target, link, output->target);
  }
  return found;
}

/* Gives the open file a fresh hidden name beside the target, or creates one if none is open. */
static bool name_temporary(spw_output *output) {
  static atomic_uint serial;
  char open_file[64], name[64];
  (void)snprintf(open_file, sizeof open_file, "%s/%d", descriptor_folder, output->descriptor);
  for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
    (void)snprintf(name, sizeof name, ".spwin-%d-%u.tmp", (int)getpid(), serial++);
    if (!path_beside(output->target, name, output->temporary)) {
      break;
    }
    if (output->descriptor < 0) {
      output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (output->descriptor >= 0) {
        return true;
      }
    } else if (linkat(AT_FDCWD, open_file, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0) {
      return true;
    }
    if (errno != EEXIST) {
      break;
    }
  }
  output->temporary[0] = '\0';
  return false;
}

static bool open_temporary(spw_output *output) {
  char folder[PATH_MAX];
  if (path_beside(output->target, ".", folder) && access(descriptor_folder, X_OK) == 0) {
    output->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  }
  /* Some file systems, such as NFS, have no unnamed files. */
  return output->descriptor >= 0 || name_temporary(output);
}

/* A pipe is opened so that nothing blocks, since no interrupt would be seen meanwhile. */
static spw_status open_direct(spw_output *output, bool is_pipe) {
  output->is_direct = true;
  while ((output->descriptor =
              open(output->path, O_WRONLY | O_CLOEXEC | (is_pipe ? O_NONBLOCK : 0))) < 0) {
    if (!is_pipe || errno != ENXIO) {
      return cannot_write(output);
    }
    (void)poll(NULL, 0, SPW_LONGEST_SLEEP_MS); /* it has no reader yet */
    SPW_TRY(spw_team_poll());
  }
  return SPW_OK;
}

spw_status spw_output_open(const char *path, spw_output *output) {
  *output = (spw_output){.descriptor = -1, .path = path};
  struct stat old;
  output->replaces = stat(path, &old) == 0;
  if (output->replaces ? access(path, W_OK) != 0 : errno != ENOENT) {
    return cannot_write(output);
  }
  if (output->replaces && !S_ISREG(old.st_mode)) {
    return open_direct(output, S_ISFIFO(old.st_mode));
  }
  if (!find_target(output) || !open_temporary(output)) {
    return cannot_write(output);
  }
  if (output->replaces) {
    /* Either may be refused, for another user's file or on a file system with no owners. */
    (void)!fchown(output->descriptor, old.st_uid, old.st_gid);
    (void)fchmod(output->descriptor, old.st_mode & 0777);
  }
  return SPW_OK;
}

spw_status spw_output_check(const char *path) {
  struct stat old;
  if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode)) {
    return SPW_OK; /* closing it would end its reader's input */
  }
  spw_output output;
  SPW_TRY(spw_output_open(path, &output));
  (void)spw_output_close(&output, SPW_ERROR_IO);
  return SPW_OK;
}

/* A file that replaces another must reach the disk, which can work while the rest is written. */
static spw_status start_write_back(spw_output *output, int64_t written) {
  enum { BYTES_PER_REQUEST = 2 << 20 };
  output->unsent_bytes += written;
  if (!output->replaces || output->is_direct || output->unsent_bytes < BYTES_PER_REQUEST) {
    return SPW_OK;
  }
  const off_t first = lseek(output->descriptor, 0, SEEK_CUR) - output->unsent_bytes;
  output->unsent_bytes = 0;
  return sync_file_range(output->descriptor, first, 0, SYNC_FILE_RANGE_WRITE) == 0 ||
                 errno == ENOSYS
             ? SPW_OK
             : cannot_write(output);
}

spw_status spw_output_write(spw_output *output, const void *bytes, size_t length) {
  enum { BYTES_PER_POLL = 4 << 20 };
  for (size_t done = 0; done < length;) {
    SPW_TRY(spw_team_poll());
    const size_t part = (size_t)spw_min((int64_t)(length - done), BYTES_PER_POLL);
    const ssize_t written = write(output->descriptor, (const char *)bytes + done, part);
    if (written < 0 && errno == EAGAIN) {
      SPW_TRY(spw_await_descriptor(output->descriptor, POLLOUT));
    } else if (written < 0 && errno != EINTR) {
      return cannot_write(output);
    }
    if (written > 0) {
      done += (size_t)written;
      SPW_TRY(start_write_back(output, written));
    }
  }
  return SPW_OK;
}

/* Sends the file to the disk in steps, which leaves fdatasync(), which cannot be interrupted,
 * little to do. A failure here is a failure to write, and fdatasync() would not report it again. */
static spw_status write_back(const spw_output *output) {
  enum { STEP = 8 << 20 };
  const off_t size = lseek(output->descriptor, 0, SEEK_CUR);
  for (off_t at = 0; at + STEP < size; at += STEP) {
    if (sync_file_range(output->descriptor, at, 2 * STEP, SYNC_FILE_RANGE_WRITE) != 0 ||
        sync_file_range(output->descriptor, at, STEP, SYNC_FILE_RANGE_WAIT_BEFORE) != 0) {
      return errno == ENOSYS ? SPW_OK : cannot_write(output);
    }
    SPW_TRY(spw_team_poll());
  }
  return SPW_OK;
}

/* A power cut must not cost the old file too, so its successor reaches the disk first. */
static bool make_ready(spw_output *output) {
  return (!output->replaces || fdatasync(output->descriptor) == 0) &&
         (output->temporary[0] != '\0' || name_temporary(output));
}

spw_status spw_output_close(spw_output *output, spw_status written) {
  spw_status status =
      written == SPW_OK && output->replaces && !output->is_direct ? write_back(output) : written;
  if (status == SPW_OK && !output->is_direct && !make_ready(output)) {
    status = cannot_write(output);
  }
  if (close(output->descriptor) != 0 && status == SPW_OK) {
    status = cannot_write(output);
  }
  if (status == SPW_OK && !output->is_direct && rename(output->temporary, output->target) != 0) {
    status = cannot_write(output);
  }
  if (status != SPW_OK && output->temporary[0] != '\0') {
    (void)unlink(output->temporary);
  }
  return status;
}
