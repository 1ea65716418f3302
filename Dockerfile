FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY migrations migrations
COPY sql sql
RUN ln -s "/app/$(node -p "require('./package.json').bin['pg-metastore']")" /usr/local/bin/pg-metastore \
  && install -d -o node -g node /data
USER node
ENTRYPOINT ["pg-metastore"]
CMD ["worker"]
