import { call, React } from '../dsh.js'

/**
 * A route's answer to `request`: empty while it is awaited, and for a null request. A new `round` asks again.
 * @param {string} route @param {object | null} request @returns {DshRecovery.Polled}
 */
export function useAnswer(route, request, round = 0) {
  const key = JSON.stringify([request, round])
  const [answer, setAnswer] = React.useState({})
  React.useEffect(() => {
    let wanted = true
    if (request) call(route, request).then((value) => ({ value }), (error) => ({ error })).then((reply) => wanted && setAnswer({ ...reply, key }))
    return () => { wanted = false }
  }, [key])
  return answer.key === key ? answer : {}
}
