// dsh has no undo icon. This one follows the grid and stroke of its outline set.

import { h } from './dsh.js'

export const RewindIcon = () => h('svg', { width: 16, height: 16, viewBox: '0 0 16 16', fill: 'none', 'aria-hidden': true },
  h('path', { d: 'M5.5 2 2 5.5 5.5 9M2 5.5h8.25a4.25 4.25 0 0 1 0 8.5H5.5', stroke: 'currentColor', strokeLinejoin: 'round' }))
