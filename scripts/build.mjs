import { build, installIfStale } from './set-up.mjs';

installIfStale();
build(process.argv.slice(2));
