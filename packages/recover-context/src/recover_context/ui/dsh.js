// Access to dsh and to the Python side. `connect` sets these variables once, before anything renders.

export const NAME = 'recover-context'
export const SERVICES = ['conversation', 'sessions', 'uiConversation', 'uiWorkspace', 'workspaces']

/** Errors which mean that a request may not have arrived, or its answer was lost. */
export const NO_ANSWER = ['unreachable', 'http', 'sidecar-down']
/** Refusals that a person may overrule. */
export const FORCEABLE = ['vetoed', 'orphans']

/** @type {DshRecovery.Kit} */
export let kit
/** @type {DshRecovery.Kit['h']} */
export let h
/** @type {DshRecovery.Translate} */
export let t
/** @type {any} */
export let React
/** dsh's controls. @type {any} */
export let ui
/** A context that has `SERVICES`. @type {any} */
export let services

/** @param {DshRecovery.Kit} given @param {DshRecovery.Translate} words @param {any} scope */
export function connect(given, words, scope) {
  kit = given
  ;({ h, React, ui } = kit)
  t = words
  services = scope
}

/** @param {string} route @param {object} request */
export const call = (route, request) => kit.post(`${NAME}/${route}`, request).catch((error) => {
  throw error.code ? error : Object.assign(error, { code: 'unreachable' })
})

/** @type {Map<string, ReturnType<DshRecovery.Kit['poll']>>} */
const states = new Map()

/** How well a session's files are tracked, and what can be undone there. It also tells `/rewind` our language. @param {string} sessionId */
export function stateOf(sessionId) {
  const state = states.get(sessionId) ?? kit.poll(`${NAME}/state`, 4000, { sessionId, get language() { return t('language') } })
  states.set(sessionId, state)
  return state
}

/** The composer of a session that is open, or kept loaded by `hold`. @param {string} sessionId */
export const composerOf = (sessionId) => services.conversation.input.for(services.sessions.scope(sessionId))

/** @param {string} sessionId */
export const isRunning = (sessionId) => Boolean(services.sessions.list.getSnapshot().byId[sessionId]?.running)

/** A hook that follows one of dsh's stores. @param {any} store @param {(snapshot: any) => any} select */
export const useSnapshot = (store, select = (snapshot) => snapshot) =>
  React.useSyncExternalStore(React.useCallback((/** @type {() => void} */ listener) => store.subscribe(listener), [store]), () => select(store.getSnapshot()))

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

/** Resolves once a dsh store passes `test`, or after `timeoutMs`. @param {any} store @param {(value: any) => boolean} test @param {number} timeoutMs */
export function until(store, test, timeoutMs) {
  return new Promise((resolve) => {
    const finish = () => {
      unsubscribe()
      clearTimeout(timer)
      resolve(undefined)
    }
    const check = () => test(store.getSnapshot()) && finish()
    const unsubscribe = store.subscribe(check)
    const timer = setTimeout(finish, timeoutMs)
    check()
  })
}
