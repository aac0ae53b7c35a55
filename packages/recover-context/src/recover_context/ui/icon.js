// dsh has no icons for going back. These follow the grid and stroke of its outline set.

import { h } from './dsh.js'

/** @param {string} d */
const outline = (d) => () => h('svg', { width: 16, height: 16, viewBox: '0 0 16 16', fill: 'none', 'aria-hidden': true },
  h('path', { d, stroke: 'currentColor', strokeLinejoin: 'round' }))

export const RewindIcon = outline('M5.5 2 2 5.5 5.5 9M2 5.5h8.25a4.25 4.25 0 0 1 0 8.5H5.5')
export const RevertIcon = outline('M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13ZM5 8h6')
export const HistoryIcon = outline('M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13ZM8 4.5V8l2.5 2')
export const MarkIcon = outline('M4 2h8v12l-4-3-4 3Z')
