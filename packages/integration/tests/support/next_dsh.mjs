// A dsh plugin that makes 0.2.1-rc.2 imitate 0.2.2 and 0.2.3, as their source reads. Neither has been run.
// dsh's own code still needs the old ways, so some changes are shown only to our shim.

import fs from 'node:fs'
import path from 'node:path'

const isShimCalling = () => /bridge.shim/.test(new Error().stack.split('\n').slice(3).find((frame) => !frame.includes('/cordis/')))
const output = { schema: {}, render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }] }

export function apply(ctx) {
  const services = ['sessionController', 'sessionQuery', 'agents', 'subagents', 'schedule', 'tools', 'ptcRuntime']
  ctx.inject(services, (scope) => {
    for (const imitate of [sessions, models, subagents, schedules, patches, programs, definitions]) imitate(scope)
  })
}

/** Replace a method with `next(old, ...args)`: for everyone, or only where `when()`. */
function replace(service, name, next, when = () => true) {
  const prototype = Object.getPrototypeOf(service)
  const old = prototype[name]
  prototype[name] = function (...args) {
    return when() ? next(old.bind(this), ...args) : old.apply(this, args)
  }
}

function sessions({ sessionController, sessionQuery, agents }) {
  delete Object.getPrototypeOf(sessionController).inspect
  replace(agents, 'create', (create, options) => {
    const { parentSession, ...meta } = options.meta ?? {}
    return create(meta.isSeeded && !meta.origin ? { ...options, meta } : options)
  })
  replace(sessionQuery, 'observeSession', async (observe, ...args) => {
    const seen = await observe(...args)
    const { header, events, projections } = seen
    const worktree = path.join(header.cwd, '../made-worktree')
    const created = fs.existsSync(worktree) ? [{ type: 'plugin:worktree/created', data: { path: worktree } }] : []
    // A folder that the model chose on an older dsh is ignored.
    const values = { ...projections?.values, workingDirectory: header.cwd }
    return { header, events: [...events, ...created], projections: projections && { values }, [Symbol.dispose]: () => seen[Symbol.dispose]() }
  }, isShimCalling)
}

function models(scope) {
  const { agents } = scope.sessionController
  const select = agents.selectForNextRequest
  scope.on('agent/created', ({ agent }) => {
    agent.model = { select: (selection) => select.call(agents, agent, selection) }
  }, { prepend: true })
  Object.defineProperty(agents, 'selectForNextRequest', { get: () => (isShimCalling() ? undefined : select) })
}

/** `named_external` is the tool `external`, but gives its subagent's name and not its id. */
function subagents({ subagents, tools }) {
  const ids = new Map()
  const prototype = Object.getPrototypeOf(subagents)
  delete prototype.drainChildren
  prototype.resolveName = async (_, name) => ids.get(name)
  tools.register({
    name: 'named_external', description: 'Delegate.', parameters: { type: 'object' }, output,
    async execute(args, exec) {
      const { subagentId } = await tools.get('external', exec.agent).execute(args, exec)
      ids.set(args.description, subagentId)
      return { kind: 'activation', name: args.description }
    },
  })
}

/** A schedule whose title starts with `New` makes a new session each time. */
function schedules({ schedule, tools }) {
  const newer = ({ sessionId, ...row }) => ({
    ...row,
    target: row.record.title.startsWith('New') ? { kind: 'new', create: {} } : { kind: 'session', sessionId },
    involvedSessionIds: [sessionId],
  })
  function older({ target, involvedSessionIds, ...row }) {
    if ('sessionId' in row || String(involvedSessionIds) !== target.sessionId) throw new Error('not a valid schedule')
    return { ...row, sessionId: target.sessionId }
  }
  replace(schedule, 'list', async () => ({ items: [], shown: 0, total: 0, limit: 100, offset: 0 }), isShimCalling)
  replace(schedule, 'getDomain', async (getDomain) => {
    const tasks = (await getDomain()).table('tasks')
    const table = {
      entries: () => [...tasks.entries()].map(([id, row]) => [id, newer(row)]),
      get: (id) => tasks.get(id) && newer(tasks.get(id)),
      put: (id, row) => tasks.put(id, older(row)),
    }
    return { table: () => table }
  }, isShimCalling)
  tools.register({ name: 'schedule_edit', description: 'Edit a schedule.', parameters: { type: 'object' }, output, execute: async () => ({}) })
}

/** A call carries its tool's definition, which the registry may no longer give. */
function definitions(scope) {
  replace(scope.tools, 'get', () => { throw new Error('TOOL_REGISTRY_UNAVAILABLE') }, isShimCalling)
  scope.on('tools/pre-execute', (exec, next) => {
    exec.definition = scope.tools.get(exec.name, exec.agent)
    return next()
  }, { prepend: true })
}

/** A program's timers run on after its call, until its agent's environment is released. */
function programs({ ptcRuntime }) {
  const timers = new Map()
  Object.defineProperty(Object.getPrototypeOf(ptcRuntime), 'retainsState', { value: true })
  replace(ptcRuntime, 'run', async (run, spec) => {
    const keepTimer = (...args) => timers.set(setInterval(...args), spec.stateOwner)
    await new (async () => {}).constructor('setInterval', spec.program)(keepTimer)
    return run({ ...spec, program: '' })
  })
  replace(ptcRuntime, 'release', async (_, agent) => timers.forEach((owner, timer) => owner === agent && clearInterval(timer)))
}

/** Adds and deletes files in order, and stops at the first that fails. That is not an error, and nothing is put back. */
function patches({ tools }) {
  tools.register({
    name: 'apply_patch', description: 'Apply a patch.', parameters: { type: 'object' },
    output: { schema: {}, render: (_, text) => [{ type: 'text', text }] },
    async execute({ input }, { agent }) {
      const operations = [...input.matchAll(/^\*\*\* (Add|Delete) File: (.+)\n((?:\+.*\n)*)/gm)]
      const done = []
      for (const [, action, name, lines] of operations) {
        const file = path.resolve(agent.session.header.cwd, name)
        try {
          if (action === 'Add') fs.writeFileSync(file, lines.replace(/^\+/gm, ''))
          else fs.unlinkSync(file)
        } catch {
          const failed = `- operation ${done.length + 1} (${action.toLowerCase()} ${name}, patch line 1): failed`
          return [`Patch stopped after ${done.length} of ${operations.length} operations.`, 'Completed:', ...done, 'Failed:', failed].join('\n')
        }
        done.push(`${action[0]} ${name}`)
      }
      return ['Success. Updated the following files:', ...done].join('\n')
    },
  })
}
