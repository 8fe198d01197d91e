project(
  'spwin',
  ['c', 'cpp'],
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')

# Results agree bit for bit between backends, so nothing may be contracted into a fused multiply-add.
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSPW_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off',
  '-fno-math-errno',
  '-Wshadow',
  language: ['c', 'cpp'],
)

# Complex ops join conditions with & and |, because a branch would keep their loops from vectorising.
if cc.get_id() == 'clang'
  add_project_arguments(cc.get_supported_arguments('-Wno-bitwise-instead-of-logical'), language: 'c')
endif

sanitized = get_option('b_sanitize') != 'none'
if sanitized
  add_project_arguments('-DSPW_SANITIZED', language: 'c')
endif

public_includes = include_directories('src/include')
includes = [include_directories('.'), public_includes]

# Each *_tmpl.c file is compiled once for each of these, and src/isa.c chooses at run time.
isa_flags = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2', '-mpopcnt']
  avx512_flags = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512']
  # A sanitized build is for tests here. What this CPU cannot run is compiled the quickest way.
  if sanitized and not meson.is_cross_build() and cc.get_define('__AVX512F__', args: '-march=native') == ''
    avx512_flags += ['-O0', '-fno-sanitize=all']
  endif
  isa_flags += {'avx2': avx2_flags, 'avx512': avx2_flags + avx512_flags}
endif

# The library's folders add to these three.
library_sources = []
library_templates = []
library_dependencies = [dependency('openmp'), dependency('threads'), cc.find_library('m')]

subdir('src')
subdir('formats')
subdir('windowing')

library_variants = []
foreach isa, flags : isa_flags
  library_variants += static_library(
    'spwin_' + isa,
    library_templates,
    c_args: flags + ['-DSPW_VARIANT=' + isa],
    include_directories: includes,
    dependencies: library_dependencies,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach

# A small call is a tenth faster if structs are cleared by memset(), where GCC would use `rep stos`,
# and if calls do not go through the linker's table.
small_call_flags = cc.get_supported_arguments('-mstringop-strategy=libcall', '-fno-plt', '-fno-semantic-interposition')

libspwin = both_libraries(
  'spwin',
  library_sources,
  c_args: small_call_flags,
  link_whole: library_variants,
  include_directories: includes,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden',
  soversion: '1', # raise it whenever a public struct's layout or an enum's values change
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'src/install/exports.map',
  link_depends: 'src/install/exports.map',
  install: true,
)
subdir('src/install')

# For the project's own programs, which also use the internal headers.
spwin_internal_dep = declare_dependency(
  link_with: libspwin.get_static_lib(),
  include_directories: includes,
  dependencies: library_dependencies,
)

if meson.is_subproject()
  subdir_done()
endif

subdir('bench')
subdir('tools')
subdir('tests')
