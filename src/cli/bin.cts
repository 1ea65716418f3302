#!/usr/bin/env node
// Local deletes are fastest with 16 in flight. libuv sizes its pool at first use, and loading an ES module
// is such a use, so only a CommonJS entry point runs early enough.
process.env.UV_THREADPOOL_SIZE ??= '16';

void import('./main.js');
