// git's part of the plan. It goes back as a whole, so the group has one tick box and its rows have none.

import { h, t, ui } from '../dsh.js'
import { printable } from '../format.js'

const MAX_ROWS = 50

/** `choose` asks for a new plan, since the files of a stash depend on the choice. @param {{ git: Rewind.Git, choose(git: boolean): void, claimed: boolean, claim(claimed: boolean): void }} props */
export function GitGroup({ git: { rows, tickable, ticked, claim: claimable }, choose, claimed, claim }) {
  const title = t('git.title')
  return h('section', { className: 'rewind-group rewind-group-git', 'aria-label': title },
    h('header', null,
      tickable
        ? h('input', {
          type: 'checkbox', className: 'rewind-tick', 'aria-label': t('git.tick'), checked: ticked,
          onChange: (/** @type {any} */ event) => choose(event.target.checked),
        })
        : h(ui.IconWarningOutlineRegular, { className: 'rewind-warning' }),
      h('h3', null, title),
      h('span', { className: 'rewind-hint' }, t(tickable ? 'git.hint' : 'git.hint.stays'))),
    h('ul', null,
      (claimable || claimed) && h('li', { className: 'rewind-row' }, h(ui.Checkbox, { label: t('git.claim'), checked: claimed, onChange: claim })),
      rows.slice(0, MAX_ROWS).map((row, key) => h(Row, { key, ...row })),
      rows.length > MAX_ROWS && h('li', { className: 'rewind-row' }, t('git.more', { n: rows.length - MAX_ROWS }))))
}

/** @param {Rewind.GitRow} row */
const Row = ({ text, values, commits, reason, advice, command, putBack }) => h('li', null,
  reason && h('p', { className: 'rewind-git-reason' }, reason),
  h('div', { className: 'rewind-row' },
    h('span', { className: 'rewind-tick' }),
    h('span', { className: 'rewind-git-words' }, printable(text)),
    h('span', { className: 'rewind-remark' }, printable(values)),
    h('span', { className: 'rewind-action' }, h(ui.Tag, { tone: putBack ? 'neutral' : 'outline' }, t(putBack ? 'git.will' : 'git.willNot')))),
  commits.map((commit, key) => h('p', { key, className: 'rewind-git-commit' }, printable(commit))),
  command && h('p', { className: 'rewind-git-command' }, advice, h('code', null, printable(command))))
