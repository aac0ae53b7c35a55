// Asks the Python side for views and diffs.

import { call, React } from '../dsh.js'

/** The most rows of one group. More would make the page slow, and the list of unticked paths too large to send. */
const LIMIT = 10_000

/** @param {object} target @returns {Promise<Rewind.View>} */
export const fetchView = (target) => call('view', { ...target, limit: LIMIT })

/** Other `choices` count as a new round. @param {object | null} target @param {number} round @param {object} choices */
export const useView = (target, round, choices = { git: 'if-safe' }) =>
  useAnswer((request) => fetchView({ ...request, ...choices }), target, JSON.stringify([round, choices]))

/**
 * The questions of a plan, and the rest of it as the user's answers leave it: an answer can reveal a conflict, or more changes.
 * @param {object} target @param {number} round @param {object} choices @param {(questions: Rewind.Group[]) => object[]} answersTo
 */
export function useAnsweredView(target, round, choices, answersTo) {
  const asked = useView(target, round, choices)
  /** @type {Rewind.Group[]} */
  const questions = asked.value?.groups.filter((/** @type {Rewind.Group} */ group) => group.question) ?? []
  const answers = answersTo(questions)
  const answered = useView(answers.length ? target : null, round, { ...choices, answers })
  const { value, error } = answers.length && (answered.value || answered.error) ? answered : asked
  /** The request keeps the id of the plan that asked, since that is what the answers are about. @type {Rewind.View | undefined} */
  const view = value && {
    ...value,
    groups: value.groups.filter((/** @type {Rewind.Group} */ group) => !group.question),
    request: { ...value.request, planId: asked.value.request.planId, answers },
  }
  const stale = asked.stale || (answers.length > 0 && answered.stale !== false)
  return { view, error, stale, questions, answers }
}

/** @param {object | null} request @param {unknown} round */
export const useDiffs = (request, round) => useAnswer((body) => call('diff', body), request, round)

/**
 * The answer to `request`: empty while it is awaited, and for a null request. A new `round` asks again. Meanwhile the
 * earlier answer stays, marked `stale`, so that the list does not lose its focus and its scroll position.
 * @param {(request: object) => Promise<any>} ask @param {object | null} request @param {unknown} round
 * @returns {DshRecovery.Polled & { stale?: boolean }}
 */
export function useAnswer(ask, request, round) {
  const key = JSON.stringify(request)
  const [answer, setAnswer] = React.useState({})
  React.useEffect(() => {
    let wanted = true
    if (request) ask(request).then((value) => ({ value }), (error) => ({ error })).then((reply) => wanted && setAnswer({ ...reply, key, round }))
    return () => { wanted = false }
  }, [key, round])
  return answer.key === key ? { ...answer, stale: answer.round !== round } : {}
}
