export * from "#internal/adapters/hosts/probe/kit/Saboteurs"
