// pi takes a provider's address only from its own files or from an extension, such as this one.
export default function (pi) {
  const routes = JSON.parse(process.env.FOLDCHAT_ROUTES);
  for (const [name, baseUrl] of Object.entries(routes)) pi.registerProvider(name, { baseUrl });

  // OpenRouter's models are in two protocols, and Anthropic's client adds /v1 by itself.
  pi.on("before_agent_start", (_, { model }) => {
    if (model?.provider !== "openrouter" || !routes.openrouter) return;
    const ending = model.api === "anthropic-messages" ? "" : "/v1";
    pi.registerProvider("openrouter", { baseUrl: routes.openrouter.replace(/\/v1$/, ending) });
  });
}
