// What every plugin's `activate(kit)` is given. `types.d.ts` describes it.

const LISTING_MS = 10_000
const MAX_UNANSWERED = 3 // of one poll. A slow dsh is not helped by more requests.

/** @param {any} ctx @param {(name: string) => any} load @returns {DshRecovery.Kit} */
export function makeKit(ctx, load) {
  const React = load('react')
  const controls = load('@deepseek-ai/dsh-client-ui-primitives')
  /** dsh's tag, with text that has enough contrast. @param {any} props */
  const Tag = (props) => React.createElement(controls.Tag, { ...props, className: `dsh-recovery-tag ${props.className ?? ''}` })

  // Python answers in the page's language. dsh's may differ from the browser's, which is what `fetch` would send.
  const headers = () => ({ 'accept-language': ctx.locale.getSnapshot().active })
  /** @param {string} path */
  const get = (path) => call(path, { headers: headers() })
  /** @param {string} path */
  const post = async (path, body = {}) => (await call(path, { method: 'POST', headers: headers(), body: JSON.stringify(body) })).value

  /** @type {DshRecovery.Kit['strings']} */
  function strings(namespace, dictionaries) {
    ctx.effect(() => ctx.locale.register(namespace, dictionaries))
    const translate = ctx.locale.bind(namespace)
    return (key, values) => {
      const n = values?.n
      if (typeof n !== 'number') return translate(key, values)
      const texts = ctx.locale.getSnapshot().active.startsWith('zh') ? dictionaries.zh : dictionaries.en
      return translate(n === 1 && `${key}.one` in texts ? `${key}.one` : key, { ...values, n: n.toLocaleString('en') })
    }
  }

  /** @template T @param {T} value @returns {DshRecovery.Store<T>} */
  function store(value) {
    /** @type {Set<() => void>} */
    const listeners = new Set()
    const current = () => value
    /** @param {() => void} listener */
    const subscribe = (listener) => {
      listeners.add(listener)
      return () => listeners.delete(listener)
    }
    return {
      get: current,
      set(next) {
        value = next
        for (const listener of [...listeners]) listener()
      },
      use: () => React.useSyncExternalStore(subscribe, current),
    }
  }

  return {
    ctx,
    React,
    h: React.createElement,
    ui: { ...controls, Tag: controls.Tag && Tag },
    store,
    status: store(/** @type {DshRecovery.Status | undefined} */ (undefined)),

    get,
    post,

    poll(path, everyMs, body) {
      const latest = store(/** @type {DshRecovery.Polled} */ ({}))
      let users = 0
      let asked = 0
      let shown = 0
      let timer = 0
      const refresh = async () => {
        const mine = ++asked
        const next = await (body ? post(path, body) : get(path)).then((value) => ({ value }), (error) => ({ error }))
        if (mine < shown) return // the answer to a later request has come first
        shown = mine
        latest.set(next)
      }
      return {
        refresh,
        get: latest.get,
        use() {
          React.useEffect(() => {
            if (users++ === 0) {
              refresh()
              timer = window.setInterval(() => document.hidden || asked - shown >= MAX_UNANSWERED || refresh(), everyMs)
            }
            return () => { if (--users === 0) clearInterval(timer) }
          }, [])
          return latest.use()
        },
      }
    },

    slot: (options, Component) => ctx.slots.inject(options.name, () => ctx.slots.register(options, Component)),

    strings,

    async words(plugin) {
      const [en, zh] = await Promise.all(['en', 'zh'].map((language) => get(`dsh-recovery/messages/${plugin}/${language}.json`)))
      return strings(plugin, { en, zh })
    },

    style(url) {
      const link = Object.assign(document.createElement('link'), { rel: 'stylesheet', href: String(url) })
      ctx.effect(() => {
        document.head.append(link)
        return () => link.remove()
      })
    },

    openSession: (sessionId) => new Promise((resolve, reject) => {
      ctx.inject(['sessions', 'uiWorkspace'], (/** @type {any} */ scope) => {
        untilListed(scope.sessions, sessionId).then(() => scope.uiWorkspace.openSession(sessionId)).then(resolve, reject)
      })
    }),
  }
}

/**
 * An id that the browser has not listed cannot be opened. One refresh may not do: it joins any that began earlier,
 * and ends with no word when it fails or the tab reconnects.
 * @param {any} sessions @param {string} sessionId
 */
async function untilListed(sessions, sessionId) {
  const deadline = performance.now() + LISTING_MS
  await sessions.refresh()
  while (!sessions.list.getSnapshot().byId[sessionId] && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 250))
    await sessions.refresh()
  }
}

/** @param {string} path @param {RequestInit} init */
async function call(path, init) {
  const response = await fetch(`api/${path}`, init)
  const reply = await response.json().catch(() => undefined)
  if (response.ok && reply !== undefined) return reply
  const { code, message, params } = reply?.error ?? { code: 'http', message: `dsh answered ${response.status}.` }
  throw Object.assign(new Error(message), { code, params })
}
