// Whose are the changes that were found during a command? These groups come before all others.

import { h, React, t } from '../dsh.js'
import { Answers, Group } from './group.js'
import { keyOf, withTicks } from './ticks.js'

/** @param {Rewind.Ticks} said @param {Rewind.Group} group @param {Rewind.Row} row */
const answerTo = (said, group, row) => said[group.id]?.get(keyOf(row)) ?? null

/** Each file is named, so that no answer covers one that was not shown. @param {Rewind.Group[]} groups @param {Rewind.Ticks} said */
export const answersFor = (groups, said) => groups.flatMap((group) => group.rows.flatMap((row) => {
  const answer = answerTo(said, group, row)
  return answer === null ? [] : [{ question: group.question, path: row.path, whose: answer ? 'agent' : 'mine' }]
}))

/** The kind of group of each row that has no answer yet. @param {Rewind.Group[]} groups @param {Rewind.Ticks} said */
export const unanswered = (groups, said) => groups.flatMap((group) => group.rows.filter((row) => answerTo(said, group, row) === null).map(() => group.kind))

/** @param {{ groups: Rewind.Group[], target: { sessionId: string }, planId: string, said: Rewind.Ticks, say(said: Rewind.Ticks): void }} props */
export function Questions({ groups, target, planId, said, say }) {
  const whose = groups.filter(({ kind }) => kind === 'unsure') // an only copy is never removed along with the rest
  const states = new Set(whose.flatMap((group) => group.rows.map((row) => answerTo(said, group, row))))
  /** With the other questions settled, a file's diff is that of this command alone. @param {Rewind.Group} group */
  const others = (group) => groups.filter(({ question }) => question !== group.question).map(({ question }) => ({ question, whose: 'agent' }))
  return h(React.Fragment, null,
    whose.length > 1 && h('div', { className: 'rewind-row rewind-all-questions' },
      h('span', null, t('question.all', { n: whose.length })),
      h(Answers, {
        labels: 'answer.unsure.all', subject: t('question.all', { n: whose.length }), answer: states.size === 1 ? [...states][0] : null,
        onChange: (/** @type {boolean} */ value) => say(whose.reduce((all, group) => withTicks(all, group, group.rows, value), said)),
      })),
    groups.map((group) => h(Group, {
      key: group.id, group, target: { ...target, answers: others(group) }, diffs: [], planId, rows: group.rows,
      ticked: (/** @type {Rewind.Row} */ row) => answerTo(said, group, row),
      tick: (/** @type {Rewind.Row[]} */ rows, /** @type {boolean} */ value) => say(withTicks(said, group, rows, value)),
    })))
}
