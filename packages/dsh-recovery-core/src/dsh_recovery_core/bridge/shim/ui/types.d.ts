/** What a plugin's browser modules can rely on. */
declare namespace DshRecovery {
  interface Kit {
    /** dsh's client context, with `slots` and `locale`. Get other services by `ctx.inject([...], fn)`. */
    ctx: any
    React: any
    /** `React.createElement`. */
    h(type: any, props?: any, ...children: any[]): any
    /** dsh's own controls: `Button`, `Modal`, `Checkbox`, `Tooltip` and so on. */
    ui: any
    /** The state of the Python side and of each plugin; undefined until first known. */
    status: Store<Status | undefined>
    store<T>(initial: T): Store<T>
    /** Call a route, named without `/api/`. A refusal rejects with an `Error` that has its `code` and `params`. */
    get(path: string): Promise<any>
    post(path: string, body?: object): Promise<any>
    /** A route's latest answer, fetched while any component uses it. With a `body`, by POST. */
    poll(path: string, everyMs: number, body?: object): { use(): Polled; get(): Polled; refresh(): Promise<void> }
    slot(options: { name: string; [option: string]: unknown }, Component: (props: any) => any): void
    /** Register texts and get their translator. Give a slot `locale: namespace` to follow language changes. */
    strings(namespace: string, dictionaries: Record<'en' | 'zh', Record<string, string>>): Translate
    /** The translator of the plugin's `messages/` folder, which lies beside its `ui/`. The namespace is the plugin's name. */
    words(plugin: string): Promise<Translate>
    /** Add a style sheet: `kit.style(new URL('./style.css', import.meta.url))`. */
    style(url: URL): void
    openSession(sessionId: string): Promise<void>
  }

  type Translate = (key: string, values?: Record<string, string | number>) => string

  interface Store<T> {
    get(): T
    set(value: T): void
    /** A React hook. */
    use(): T
  }

  interface Polled {
    value?: any
    error?: Error & { code: string }
  }

  interface Status {
    state: 'starting' | 'running' | 'frozen' | 'down'
    detail: string | null
    /** Why the state is `down`, while the npm package has no Python yet. */
    setup: 'installing' | 'no-uv' | 'failed' | null
    /** How to run `dsh-recovery` in a terminal; null while it is not installed. */
    command: string | null
    ignoredSettings?: string[]
    plugins: Array<{ name: string; version: string; problem: string | null; rival: string | null }>
    /** The features that are off because of the dsh in use, each with its reason. */
    turnedOff: Record<string, string>
    ui: string[]
    needs: Record<string, Needs>
  }

  /** A plugin's `needs.json`: what its modules use of dsh's client. */
  interface Needs {
    controls?: string[]
    services?: string[]
    slots?: string[]
  }
}
