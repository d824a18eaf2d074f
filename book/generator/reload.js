// Added to each page that is served. It reloads the page after a build, or says why that failed.
setInterval(async () => {
  const status = await fetch("/.build")
    .then((response) => response.json())
    .catch(() => null);
  if (!status) return;
  if (status.builds !== SERVED_BUILD) location.reload();
  document.getElementById("build-error")?.remove();
  if (!status.error) return;
  const notice = Object.assign(document.createElement("pre"), { id: "build-error" });
  notice.textContent = `This is the last book that could be built. Since then: ${status.error}`;
  document.body.append(notice);
}, 500);
