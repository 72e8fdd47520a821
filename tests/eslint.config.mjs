import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-eval': 'error',
      // Names in a profile are chosen by whoever wrote the profiled program.
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(
        (property) => ({ property, message: 'Add text nodes, never markup.' }))],
    },
  },
  { files: ['src/**', 'tests/browser/**'], languageOptions: { globals: globals.browser } },
  { files: ['**/*.{js,mjs,cjs}'], ignores: ['src/**'], languageOptions: { globals: globals.node } },
];
