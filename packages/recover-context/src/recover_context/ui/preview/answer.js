// Asks the Python side for views and diffs.

import { call, React } from '../dsh.js'

/** The most rows of one group. More would make the page slow, and the list of unticked paths too large to send. */
const LIMIT = 10_000

/** @param {object} target @returns {Promise<Rewind.View>} */
export const fetchView = (target) => call('view', { ...target, limit: LIMIT })

/** Other `choices` count as a new round. @param {object} target @param {number} round @param {object} choices */
export const useView = (target, round, choices = { git: 'if-safe' }) =>
  useAnswer((request) => fetchView({ ...request, ...choices }), target, JSON.stringify([round, choices]))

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
