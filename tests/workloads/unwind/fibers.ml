(* Works in each place that OCaml 5 has: OCaml, C, the collector, effects, callbacks and domains. *)
open Effect.Deep

type _ Effect.t += Pause : unit Effect.t

external through_c : (unit -> unit) -> unit = "through_c"
external in_c : unit -> unit = "in_c" [@@noalloc]

let keep x = ignore (Sys.opaque_identity x)

let[@inline never] compute () =
  for i = 1 to 500_000 do keep i done

let[@inline never] allocate () = keep (List.init 20_000 Option.some)

(* Each kind of work is done in one stretch, so that it has samples however they are thinned. *)
let[@inline never] work () =
  for kind = 0 to 2 do
    let until = Sys.time () +. 0.08 in
    while Sys.time () < until do
      match kind with 0 -> compute () | 1 -> allocate () | _ -> in_c ()
    done
  done

let[@inline never] rec handled depth =
  let body () = if depth = 1 then (Effect.perform Pause; work ()) else handled (depth - 1); keep 0 in
  try_with body ()
    { effc = (fun (type a) (effect_ : a Effect.t) ->
          match effect_ with
          | Pause -> Some (fun (k : (a, _) continuation) -> continue k ())
          | _ -> None) };
  keep 0

let[@inline never] rec called_back depth =
  if depth = 0 then work () else through_c (fun () -> called_back (depth - 1));
  keep 0

let[@inline never] plain () = work (); keep 0
let[@inline never] in_domain () = work (); keep 0

let () =
  plain ();
  handled 3;
  called_back 20;
  Domain.join (Domain.spawn in_domain)
