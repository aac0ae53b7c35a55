// The first lines of the preview: what will change, what has to be answered, and what stays.

import { h, React, t } from '../dsh.js'

const STAYING = ['notRestorable', 'uncertain', 'midway', 'kept', 'gitStays']

/** @param {{ counts: ReturnType<typeof import('./ticks.js').tally>, view: Rewind.View, notes: number }} props */
export function Overview({ counts: { totals, open, any }, view: { chat, git }, notes }) {
  /** @param {boolean} staying */
  const parts = (staying) => Object.entries(totals).filter(([name, n]) => n && STAYING.includes(name) === staying).map(([name, n]) => t(`summary.${name}`, { n }))
  const unchanged = open.length ? '' : totals.uncertain ? t('summary.onlyUncertain', { n: totals.uncertain }) : t('summary.none')
  const files = any && parts(false).length ? t('overview.files', { totals: parts(false).join(t('summary.and')) }) : unchanged
  const lines = {
    changes: [chat, files, git?.summary, notes && t('overview.notes', { n: notes })].filter(Boolean).join('\n'),
    answer: open.map(([kind, n]) => t(`answer.${kind}.missing`, { n })).join(' '),
    stays: [...chat ? [] : [t('overview.chat.stays')], ...parts(true)].join(t('summary.and')),
  }
  return h('dl', { className: 'rewind-overview', 'aria-label': t('overview'), 'aria-live': 'polite' },
    Object.entries(lines).map(([name, text]) => text && h(React.Fragment, { key: name },
      h('dt', { 'data-line': name }, t(`overview.${name}`)), h('dd', null, text))))
}
