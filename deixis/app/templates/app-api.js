// Talking to the server, and telling the user what went wrong.

class Unreachable extends Error {}

async function call(path, body, method = body ? "POST" : "GET") {
  const json = body && !(body instanceof Blob);
  const headers = { Prefer: "errors-in-body", ...(json && { "Content-Type": "application/json" }) };
  const data = await fetch(`api/${path}`, { method, headers, body: json ? JSON.stringify(body) : body })
    .then((reply) => reply.json())
    .catch(() => { throw new Unreachable("The server does not answer. Is deixis serve still running?"); });
  if (data.error && !data.state) throw new Error(data.message ?? data.error);
  return data;
}

function pause(milliseconds) {
  return new Promise((resume) => { setTimeout(resume, milliseconds); });
}

/** An event handler whose failure becomes a message, and changes nothing else. */
function guarded(action) {
  return async (...given) => {
    $("message").textContent = "";
    try {
      await action(...given);
    } catch (error) {
      $("message").textContent = error.message;
      $("message").scrollIntoView({ block: "nearest" });
    }
  };
}
