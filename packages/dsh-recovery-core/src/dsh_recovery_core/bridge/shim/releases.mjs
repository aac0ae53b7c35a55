// Where the releases of dsh that we support differ. Each function tests for the feature, and tries the newer way first.
// "Older" is 0.2.1. To drop it, delete the second half of each.

/** The contract's parts that differ. Either one of a pair will do. */
export const SELECT_MODEL = 'agent?.model.select | sessionController.agents.selectForNextRequest'

/** The public `selectModel` would also make this the user's default model. @param {Shim.Context} ctx @param {any} agent @param {object} model */
export function selectModel(ctx, agent, model) {
  if (agent.model?.select) agent.model.select(model)
  else ctx.get('sessionController').agents.selectForNextRequest(agent, model)
}

/** @param {Shim.Context} ctx @param {string} id @param {string} parentSessionId which only the older dsh reads */
export const stopSubagent = (ctx, id, parentSessionId) => ctx.get('subagents').interrupt(id, { kind: 'user', parentSessionId })

/** The id of the subagent that a call started. @param {Shim.Context} ctx @param {any} agent the caller @param {any} activation the call's value @returns {Promise<string | undefined>} */
export async function startedSubagent(ctx, agent, { name, subagentId }) {
  const subagents = ctx.get('subagents')
  return name && subagents?.resolveName ? subagents.resolveName(agent, name, AbortSignal.timeout(5000)) : subagentId
}

/** The definition of the tool that a call runs. After 0.2.3, `tools.get` omits those that only a program can call. @param {Shim.Context} ctx @param {any} exec */
export const toolOf = (ctx, { definition, name, agent }) => definition ?? ctx.get('tools').get?.(name, agent)

/** Whether `run_code` keeps its process between calls. The older dsh does so only if it is configured to. @param {any} runtime */
export const keepsPrograms = (runtime) => runtime?.retainsState ?? runtime?.programFormat === 'repl'

/** The session that a stored schedule delivers to, or null if it makes a new one each time. @param {any} row @returns {string | null | undefined} */
export const scheduleTarget = (row) => (row.target ? row.target.sessionId ?? null : row.sessionId)

/**
 * A schedule's row for `sessionId`, as this dsh stores it. A row of the wrong shape would stop dsh from opening any schedule.
 * @param {any} schedule dsh's service @param {string} sessionId @param {any} record
 * @param {any} saved the row as it was. Another release may have written it, and dsh-recovery 0.2.0 kept none.
 */
export async function scheduleRow(schedule, sessionId, record, saved) {
  const fresh = { record, status: 'active', deliveryHistory: { records: [], earlierRecordsUnavailable: true } }
  const hasTargets = !Array.isArray(await schedule.list({ sessionId }))
  if (hasTargets) {
    const { pendingDelivery, ...row } = saved?.target ? saved : { ...fresh, target: { kind: 'session' }, involvedSessionIds: [] }
    const others = row.involvedSessionIds.filter((/** @type {string} */ id) => id !== row.target.sessionId && id !== sessionId)
    return { ...row, target: { ...row.target, sessionId }, involvedSessionIds: [sessionId, ...others] }
  }
  return { ...(saved?.sessionId ? saved : fresh), sessionId }
}
