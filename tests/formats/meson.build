suites += {
  'formats': {
    'sources': files(
      'archives.c',
      'conversion.c', 'transposing.c',
      'faults.c',
      'generator.c',
      'reading.c',
      'scratch.c',
      'validation.c',
      'writing.c',
    ),
  },
}
