// A process can hold tens of thousands of programs that wait on a tool, and each suspended async function between a
// program and its tool would cost about 600 bytes. So that path waits with these, and only where it has to.

export type Eventually<T> = T | Promise<T>;

export const andThen = <T, Next>(value: Eventually<T>, next: (value: T) => Eventually<Next>): Eventually<Next> =>
  value instanceof Promise ? value.then(next) : next(value);

/** As `tried(work).then(done, failed)`, but at once if the work gives no promise. */
export function settled<T, Next>(
  work: () => Eventually<T>,
  done: (value: T) => Next,
  failed: (error: unknown) => Next,
): Eventually<Next> {
  let value: Eventually<T>;
  try {
    value = work();
  } catch (error) {
    return failed(error);
  }
  return value instanceof Promise ? value.then(done, failed) : done(value);
}

/** As `Promise.try`. */
export function tried<T>(work: () => T | PromiseLike<T>): Promise<T> {
  try {
    return Promise.resolve(work());
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Told once how some work ended, which may be before the call that started it returns. Neither method throws. */
export interface Listener<T> {
  done(value: T): void;
  failed(error: unknown): void;
}

export function tell<T>(listener: Listener<T>, value: Eventually<T>): void {
  if (!(value instanceof Promise)) listener.done(value);
  else
    value.then(
      (settled) => listener.done(settled),
      (error) => listener.failed(error),
    );
}

export const promised = <T>(start: (listener: Listener<T>) => void): Promise<T> =>
  new Promise((done, failed) => start({ done, failed }));
