# The stable ABI of Python 3.11: one module serves every later version.
python_package += shared_module(
  '_native',
  native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030b0000',
  link_args: '-Wl,--exclude-libs,ALL',
  dependencies: [spwin_internal_dep, python_headers.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: python.get_install_dir(subdir: 'spwin'),
  install_tag: 'python-runtime',
)
