if not get_option('tests').disabled()
  subdir('python')
endif
